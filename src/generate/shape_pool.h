#pragma once

#include <vector>

#include "generate/space.h"

// A few shapes to keep to, for kernels that are compiled anew for each.
namespace kerf {

// About a dozen that fit the space: empty, short, across a vector's width, and one long.
std::vector<Sizes> shape_pool(const Space& space);

// By ratio. Empty and non-empty shapes are as far apart as can be.
const Sizes& nearest_shape(const std::vector<Sizes>& pool, const Sizes& sizes);

}  // namespace kerf
