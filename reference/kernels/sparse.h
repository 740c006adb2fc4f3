#pragma once

#include <kerf/plugin.h>

#include <algorithm>

#include "kernels/calls.h"
#include "kernels/indexing.h"

namespace reference {

inline std::span<const int64_t> indices_in(const KerfCall* call, int input) {
  return elements<const int64_t>(call->inputs[input]);
}

inline bool are_within(std::span<const int64_t> indices, int64_t size) {
  return std::ranges::all_of(indices, [size](int64_t i) { return i >= 0 && i < size; });
}

KerfStatus sparse_reshape_forward(KerfCall* call);

}  // namespace reference
