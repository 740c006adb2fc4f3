#pragma once

#include "generate/hints.h"
#include "generate/rng.h"
#include "generate/space.h"

namespace kerf {

// A small change that knows floats, rows and shapes. The result fits the op's signature, though the
// space need not admit it.
void mutate(const Space& space, const Hints& hints, Case& c, Rng& rng);

// Overwrites a run of one of `c`'s operands with elements of the same operand of `donor`.
void cross_over(const Space& space, Case& c, const Case& donor, Rng& rng);

}  // namespace kerf
