#pragma once

#include <cstdint>
#include <vector>

#include "signature/signature.h"

namespace kerf {

// The few values that break the most kernels: zeros, infinities, NaN, extremes, a subnormal.
Tensor core_values(DType dtype);

// Those, then the other landmarks of the dtype and the neighbours of the op's thresholds.
Tensor edge_values(const Signature& signature, DType dtype);

// Ascending: the short lengths, then those either side of vector and tile widths.
const std::vector<int64_t>& edge_lengths();

// Indices just outside an axis of this size, and those that come back inside when narrowed.
std::vector<int64_t> stray_indices(int64_t size);

}  // namespace kerf
