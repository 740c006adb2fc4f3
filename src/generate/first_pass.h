#pragma once

#include "generate/edge_walk.h"

namespace kerf {

// Moves to the front, in their order, the recipes that are the first with some class of length,
// special value, attribute or form. Returns how many there are.
uint64_t put_first_pass_first(const Space& space, std::vector<Recipe>& recipes);

}  // namespace kerf
