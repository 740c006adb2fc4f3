#pragma once

#include <utility>
#include <vector>

#include "cli/commands.h"
#include "run/kernel.h"

// The two sides of a diff. Everything here throws Error.
namespace kerf {

// A target option that is given once goes to both sides, and one that is given twice to each.
std::pair<TargetSpec, TargetSpec> target_pair(const Arguments& arguments);

// Each kernel that has a counterpart, with that as its peer: once from either side. Never empty.
std::vector<Kernel> pair_kernels(const std::vector<Kernel>& firsts,
                                 const std::vector<Kernel>& seconds);

// It is only asked for what both sides can be asked for.
Kernel with_peer(Kernel kernel, Kernel peer, Side side);

}  // namespace kerf
