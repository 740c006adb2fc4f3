#include "triage/neighbour.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "numeric/number_text.h"
#include "signature/reshaping.h"
#include "signature/structure.h"

namespace kerf {

Positions all_but(int64_t size, int64_t from, int64_t to) {
  Positions kept(size - (to - from));
  std::iota(kept.begin(), kept.begin() + from, 0);
  std::iota(kept.begin() + from, kept.end(), to);
  return kept;
}

Positions resizing(int64_t size, int64_t length, Cut cut) {
  // The first `front` slices count from the start, and the others from the end.
  int64_t front = length, shift = 0;
  if (cut == Cut::start) front = 0;
  if (cut == Cut::before_last) front = length - 1;
  if (cut == Cut::middle) front = std::min(size, length) / 2;
  if (cut == Cut::both_ends) shift = size / 2 - length / 2;
  Positions positions(length);
  for (int64_t i = 0; i < length; ++i) {
    int64_t position = i < front ? i + shift : std::max(i + size - length, front);
    if (cut == Cut::before_last) position = i < front ? std::min(i, size - 2) : size - 1;
    positions[i] = std::max<int64_t>(std::min(position, size - 1), 0);
  }
  return positions;
}

Case take_tied(const Op& op, const Case& c, int dim, const Positions& positions) {
  Case taken = take(op, c, dim, positions);
  const int64_t size = extents_of(op, c)[dim];
  const auto follow = [&](const Tensor& before, Tensor& after) {
    for (int axis = 0; axis < before.shape().rank() && size > 0; ++axis) {
      Shape shape = before.shape();
      if (std::exchange(shape[axis], std::ssize(positions)) == size && shape == after.shape())
        after = before.take(axis, positions);
    }
  };
  if (std::ssize(positions) == size || dim >= std::ssize(op.dims)) return taken;
  const auto lacks_dim = [&](const std::vector<int>& axes) {
    return std::find(axes.begin(), axes.end(), dim) == axes.end();
  };
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i].role == Role::value && lacks_dim(op.inputs[i].axes))
      follow(c.operands[i], taken.operands[i]);
  }
  for (size_t i = 0; i < c.output_grads.size(); ++i) {
    if (lacks_dim(op.outputs[i].axes)) follow(c.output_grads[i], taken.output_grads[i]);
  }
  return taken;
}

Case padded(const Op& op, const Case& c, int dim, int64_t length) {
  Case longer = take_tied(op, c, dim, resizing(extents_of(op, c)[dim], length, Cut::end));
  for (size_t input = 0; input < op.inputs.size(); ++input) {
    Tensor& tensor = longer.operands[input];
    const Shape& old_shape = c.operands[input].shape();
    for (int axis = 0; axis < old_shape.rank() && op.inputs[input].role == Role::value; ++axis) {
      for (int64_t i = 0; i < tensor.size() && tensor.shape()[axis] > old_shape[axis]; ++i) {
        if (tensor.shape().coordinate(i, axis) >= old_shape[axis]) tensor.set_real(i, 1);
      }
    }
  }
  return longer;
}

Case merged(const Op& op, const Case& c, int dim, int64_t into, int64_t from) {
  Positions positions = all_but(sizes_of(op, c)[dim], from, from + 1);
  Case shorter = take_tied(op, c, dim, positions);
  positions[into] = from;
  const Case addends = take_tied(op, c, dim, positions);
  for (size_t input = 0; input < op.inputs.size(); ++input) {
    const std::vector<int>& axes = op.inputs[input].axes;
    const auto axis = static_cast<int>(std::find(axes.begin(), axes.end(), dim) - axes.begin());
    if (op.inputs[input].role != Role::value || axis == std::ssize(axes)) continue;
    Tensor& tensor = shorter.operands[input];
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (tensor.shape().coordinate(i, axis) == into)
        tensor.set_real(i, tensor.real(i) + addends.operands[input].real(i));
    }
  }
  return shorter;
}

bool allows_length(const Space& space, const Sizes& sizes, int dim, int64_t length) {
  Sizes changed = sizes;
  changed[dim] = length;
  if (length < space.op.dims[dim].min) return false;
  space.op.derive(changed);
  if (first_broken(space.solver.requirements(), changed) != nullptr) return false;
  const bool grows = footprint(space.op, changed) > footprint(space.op, sizes);
  const int64_t limit = space.fits(sizes) ? space.max_elements : space.large_elements;
  return (!grows || space.fits(changed, limit)) && space.constrained(changed, dim) == changed;
}

std::vector<double> nearby_values(double value, DType dtype) {
  const FloatFormat& format = format_of(dtype);
  const double sign = value < 0 ? -1 : 1;
  if (std::isinf(value)) {
    const double extreme = parse_real(rounded_text(0.995 * format.max(), 2)).value_or(1);
    return {sign * std::min(extreme, format.max()), sign * 1000, sign};
  }
  if (std::isnan(value) || value == 0) return {0, 1};
  if (!is_float(dtype)) return {value - sign, std::trunc(value / 2), 1, -value};
  if (std::abs(value) < format.min_normal()) return {sign * format.min_normal(), sign};
  const double towards_one = std::abs(value) > 1 ? 0.5 : 2;
  return {value * towards_one, value * (towards_one > 1 ? 10 : 0.1), sign, -value, 0};
}

bool is_large(const Op& op, const Case& c) {
  return bulk(op, sizes_of(op, c)) > kDefaultMaxElements;
}

double probe_cost(const Op& op, const Case& c) {
  constexpr double kElementsPerProbe = 1000;
  // Samples that fail are drawn twice, and go through many tests.
  const double passes = op.distribution != nullptr ? 3 : 1;
  return 1 + passes * total_work(op, sizes_of(op, c)) / kElementsPerProbe;
}

}  // namespace kerf
