#pragma once

#include <cstdint>
#include <vector>

#include "tensor/tensor.h"

namespace kerf {

// Lower is easier to read: ordinary before exotic, then few digits, near 1, and positive.
double complexity(const Tensor& tensor, int64_t i);
double complexity(const Tensor& tensor);

// The bits of values of lower complexity than an element's, the boldest changes first.
std::vector<uint64_t> simpler_values(const Tensor& tensor, int64_t i);

}  // namespace kerf
