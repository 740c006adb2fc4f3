#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/calls.h"

namespace reference {

inline constexpr const char* kStrayIndex = "an index is out of range";

// Of a gather, a scatter or a segment op.
inline std::span<const int64_t> indices_of(const KerfCall* call) {
  return elements<const int64_t>(call->inputs[1]);
}

inline bool all_below(std::span<const int64_t> indices, int64_t size) {
  return std::all_of(indices.begin(), indices.end(),
                     [size](int64_t index) { return index >= 0 && index < size; });
}

// Refuses an index that names no row of `indexed`, and otherwise dispatches.
inline KerfStatus dispatch_checked(KerfCall* call, const DLTensor& indexed, KerfFunction in_float,
                                   KerfFunction in_double, KerfFunction in_int64 = nullptr) {
  if (!all_below(indices_of(call), indexed.shape[0])) return refuse(call, kStrayIndex);
  return dispatch(call, in_float, in_double, in_int64);
}

// Calls visit(i, place) for element i of a matrix that has a row for each index, where `place` is
// the element of the same column in the row that the index names.
void for_each_route(const KerfCall* call, auto visit) {
  const auto indices = indices_of(call);
  const size_t cols = extent(call->inputs[0], 1);
  for (size_t i = 0; i < indices.size(); ++i) {
    const size_t start = static_cast<size_t>(indices[i]) * cols;
    for (size_t j = 0; j < cols; ++j) visit((i * cols) + j, start + j);
  }
}

// Sums of floats get more bits, and sums of integers wrap.
template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, Wide<T>>;

// Whether `challenger` replaces `holder` as the largest, or the smallest. A NaN replaces any
// number.
template <bool kLargest, class T>
bool displaces(T challenger, T holder) {
  return std::isnan(challenger) || (kLargest ? challenger > holder : challenger < holder);
}

KerfStatus scatter_div_forward(KerfCall* call);

}  // namespace reference
