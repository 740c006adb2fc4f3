#pragma once

#include "generate/rng.h"
#include "ops/op.h"

// A bound grows with all the terms of a sum and its result only with their root, so a chain of
// products goes blind. With one or two terms in each sum it stays sharp at any width.
namespace kerf {

bool has_summed_inputs(const Op& op);
// Leaves one or two numbers in each lane that is summed along, and often the last.
void thin_out(const Op& op, Case& c, Rng& rng);

}  // namespace kerf
