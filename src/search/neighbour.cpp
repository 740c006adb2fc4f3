#include "search/neighbour.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "numeric/number_text.h"
#include "signature/reshaping.h"
#include "signature/structure.h"

namespace kerf {
namespace {

constexpr int kMostElementsTried = 8;

// Nearest first.
std::vector<double> nearby_values(double value, DType dtype) {
  const FloatFormat& format = format_of(dtype);
  const double sign = value < 0 ? -1 : 1;
  if (std::isinf(value)) {
    const double extreme = parse_real(rounded_text(0.995 * format.max(), 2)).value_or(1);
    return {sign * std::min(extreme, format.max()), sign * 1000, sign};
  }
  if (std::isnan(value) || value == 0) return {0, 1};
  if (!is_float(dtype)) return {value - sign, std::trunc(value / 2), 1};
  if (std::abs(value) < format.min_normal()) return {sign * format.min_normal(), sign};
  const double towards_one = std::abs(value) > 1 ? 0.5 : 2;
  return {value * towards_one, value * (towards_one > 1 ? 10 : 0.1), sign, 0};
}

std::string by_value(const Space& space, const Case& c, bool exotic,
                     const std::function<bool(const Case&)>& passes) {
  int tried = 0;
  for (const int operand : space.value_operands()) {
    const Tensor& tensor = c.operands[operand];
    for (int64_t i = tensor.size(); i-- > 0 && !space.pinned[operand];) {
      if ((classify_element(tensor, i) != 0) != exotic) continue;
      if (++tried > kMostElementsTried) return "";
      for (const double value : nearby_values(tensor.real(i), tensor.dtype())) {
        Case changed = c;
        changed.operands[operand].set_real(i, value);
        if (changed == c || !passes(changed)) continue;
        return fmt::format("{} = {}",
                           element_name(space.op.operand(operand).name, tensor.shape(), i),
                           element_text(changed.operands[operand], i));
      }
    }
  }
  return "";
}

std::string by_size(const Space& space, const Case& c,
                    const std::function<bool(const Case&)>& passes) {
  const Sizes sizes = sizes_of(space.op, c);
  for (const int dim : free_extents(space.op, c)) {
    if (dim >= std::ssize(sizes)) continue;
    Sizes shorter = sizes;
    do {
      --shorter[dim];
    } while (shorter[dim] > 0 && first_broken(space.solver.requirements(), shorter) != nullptr);
    space.op.derive(shorter);
    if (shorter[dim] < 1 || space.constrained(shorter) != shorter) continue;
    // From either end: a shorter case that has lost the failing value proves nothing.
    std::vector<int64_t> head(shorter[dim]), tail(shorter[dim]);
    std::iota(head.begin(), head.end(), 0);
    std::iota(tail.begin(), tail.end(), sizes[dim] - shorter[dim]);

    if (passes(take(space.op, c, dim, head)) && passes(take(space.op, c, dim, tail))) {
      return fmt::format("{} = {}", space.op.dims[dim].name, shorter[dim]);
    }
  }
  return "";
}

}  // namespace

std::string passing_neighbour(const Space& space, const Case& c,
                              const std::function<bool(const Case&)>& passes) {
  Case contiguous = c;
  contiguous.layouts.clear();
  if (!c.layouts.empty() && passes(contiguous)) return "contiguous tensors";
  std::string change = by_value(space, c, true, passes);
  if (change.empty()) change = by_size(space, c, passes);
  if (change.empty()) change = by_value(space, c, false, passes);
  return change;
}

}  // namespace kerf
