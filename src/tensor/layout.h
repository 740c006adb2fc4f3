#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace kerf {

// How a tensor's elements lie in memory. Unlike strides, it stays valid while the shape shrinks.
// The numbers are stored in binary cases: add new ones at the end.
enum class Layout : uint8_t {
  contiguous,
  transposed,     // column-major
  channels_last,  // axis 1 is innermost
  padded,         // a slice of wider rows
  stepped,        // every other element along the last axis
  reversed,       // all strides are negative
  expanded,       // stride 0 along each axis that the values do not depend on
};
constexpr int kNumLayouts = static_cast<int>(Layout::expanded) + 1;

std::string_view name_of(Layout layout);
// Throws Error.
Layout parse_layout(std::string_view name);

// All in elements.
struct Placement {
  std::array<int64_t, kMaxRank> strides{};
  int64_t origin = 0;  // of the first element, from the lowest address
  int64_t extent = 0;

  // From the lowest address, for each element in row-major order.
  Recycled<int64_t> offsets(const Shape& shape) const;
};

// Without `values`, as for an output, nothing is expanded.
Placement place(Layout layout, const Shape& shape, const Tensor* values = nullptr);

}  // namespace kerf
