#pragma once

#include <optional>
#include <vector>

#include "judge/checks.h"

namespace kerf {

// Along a separable dimension of a call in the plain form: one slice of each set in which the
// inputs and the results are all the same, by a 64-bit hash. Nothing if most slices differ.
std::optional<std::vector<int64_t>> distinct_slices(const CheckContext& context, int dim);

}  // namespace kerf
