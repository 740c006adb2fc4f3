#include "tensor/layout.h"

#include <algorithm>
#include <numeric>

#include "numeric/error.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, kNumLayouts> kNames = {
    "contiguous", "transposed", "channels_last", "padded", "stepped", "reversed", "expanded"};

// Odd, so that rows after the first lose their alignment.
constexpr int64_t kPadding = 3;

Recycled<int> innermost_first(Layout layout, int rank) {
  Recycled<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (layout == Layout::channels_last && rank > 1) {
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  }
  if (layout != Layout::transposed) std::reverse(axes.begin(), axes.end());
  return axes;
}

bool is_constant_along(const Tensor& tensor, int axis) {
  const int64_t stride = tensor.shape().stride(axis);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.shape().coordinate(i, axis) > 0 && tensor.bits(i) != tensor.bits(i - stride)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string_view name_of(Layout layout) { return kNames[static_cast<size_t>(layout)]; }

Layout parse_layout(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), lowercase(name));
  if (found == kNames.end()) throw unknown_name("layout", name, {kNames.begin(), kNames.end()});
  return static_cast<Layout>(found - kNames.begin());
}

Recycled<int64_t> Placement::offsets(const Shape& shape) const {
  if (shape.elements() == 0) return {};
  Recycled<int64_t> all(shape.elements());
  all[0] = origin;
  int64_t done = 1;
  for (int axis = shape.rank(); axis-- > 0; done *= shape[axis]) {
    for (int64_t i = done; i < done * shape[axis]; ++i) all[i] = all[i - done] + strides[axis];
  }
  return all;
}

Placement place(Layout layout, const Shape& shape, const Tensor* values) {
  Placement placement{.extent = 1};
  int64_t step = layout == Layout::stepped ? 2 : 1;
  for (const int axis : innermost_first(layout, shape.rank())) {
    if (layout == Layout::expanded && values != nullptr && is_constant_along(*values, axis))
      continue;
    const int64_t size = std::max<int64_t>(shape[axis], 1);
    placement.strides[axis] = layout == Layout::reversed ? -step : step;
    placement.extent += (size - 1) * step;
    step *= size + (layout == Layout::padded && axis == shape.rank() - 1 ? kPadding : 0);
  }
  if (shape.elements() == 0) {
    placement.extent = 0;
  } else if (layout == Layout::reversed) {
    placement.origin = placement.extent - 1;
  }
  return placement;
}

}  // namespace kerf
