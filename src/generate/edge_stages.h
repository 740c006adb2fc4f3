#pragma once

#include <vector>

#include "generate/edge_walk.h"

namespace kerf {

// The walk's recipes, in one list for each kind of edge, each with its cheapest first.
std::vector<std::vector<Recipe>> edge_stages(const Space& space);

// The attributes that Recipe::setting gives their values, its lowest digit first.
std::vector<int> switches(const Space& space);

}  // namespace kerf
