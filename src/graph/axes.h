#pragma once

#include <vector>

#include "signature/requirement.h"

// A graph's tensors are matched by the names of their axes, so broadcasting, transposing and
// merging axes only change where an element is read.
namespace kerf::graph {

// Numbers of the signature's dimensions, outermost first.
using Axes = std::vector<int>;

bool has_axis(const Axes& axes, int axis);
// `axes`, and then those of `more` that it lacks.
Axes united(Axes axes, const Axes& more);
// Likewise, starting with the longer of the two.
Axes broadcast(const Axes& a, const Axes& b);
Axes without(Axes axes, const Axes& dropped);
Axes common(const Axes& axes, const Axes& others);

// Throws Error if there are too many.
int64_t count_elements(const Axes& axes, const Sizes& sizes);
int64_t stride_along(int axis, const Axes& axes, const Sizes& sizes);
// For each element of a tensor with the axes `whole`, its element in one with the axes `part`, at
// the start of those that are `held`.
std::vector<int64_t> places(const Axes& part, const Axes& whole, const Sizes& sizes,
                            const Axes& held = {});

}  // namespace kerf::graph
