#include "graph/axes.h"

#include <fmt/format.h>

#include <algorithm>

#include "numeric/error.h"
#include "tensor/tensor.h"

namespace kerf::graph {

bool has_axis(const Axes& axes, int axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

Axes united(Axes axes, const Axes& more) {
  for (const int axis : more) {
    if (!has_axis(axes, axis)) axes.push_back(axis);
  }
  return axes;
}

Axes broadcast(const Axes& a, const Axes& b) {
  return b.size() > a.size() ? united(b, a) : united(a, b);
}

Axes without(Axes axes, const Axes& dropped) {
  std::erase_if(axes, [&](int axis) { return has_axis(dropped, axis); });
  return axes;
}

Axes common(const Axes& axes, const Axes& others) { return without(axes, without(axes, others)); }

int64_t count_elements(const Axes& axes, const Sizes& sizes) {
  double count = 1;
  for (const int axis : axes) count *= static_cast<double>(sizes[axis]);
  if (count <= kMaxElements) return static_cast<int64_t>(count);
  throw Error(fmt::format(
      "a step of the formula has more elements than kerf's limit of {}; make the case smaller",
      kMaxElements));
}

int64_t stride_along(int axis, const Axes& axes, const Sizes& sizes) {
  int64_t stride = 0;
  for (const int own : axes) stride = own == axis ? 1 : stride * sizes[own];
  return stride;
}

std::vector<int64_t> places(const Axes& part, const Axes& whole, const Sizes& sizes,
                            const Axes& held) {
  std::vector<int64_t> found(count_elements(whole, sizes));
  if (found.empty()) return found;
  int64_t filled = 1;
  for (size_t position = whole.size(); position-- > 0;) {
    const int axis = whole[position];
    const int64_t stride = has_axis(held, axis) ? 0 : stride_along(axis, part, sizes);
    const int64_t end = filled * sizes[axis];
    for (int64_t i = filled; i < end; ++i) found[i] = found[i - filled] + stride;
    filled = end;
  }
  return found;
}

}  // namespace kerf::graph
