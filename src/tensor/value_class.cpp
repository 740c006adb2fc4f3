#include "tensor/value_class.h"

#include <array>
#include <cmath>
#include <limits>

#include "numeric/dispatch.h"

namespace kerf {
namespace {

constexpr double kTinyBelow = 0x1p-40, kHugeFrom = 0x1p40;

// Without branches, so that it is vectorised. Word is a signed integer as wide as the dtype.
template <class Word>
uint32_t classify_floats(const Tensor& tensor, const std::array<int64_t, 4>& edges) {
  const auto normal = static_cast<Word>(edges[0]), tiny = static_cast<Word>(edges[1]);
  const auto huge = static_cast<Word>(edges[2]), infinity = static_cast<Word>(edges[3]);
  uint32_t classes = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto bits = tensor.word<Word>(i);
    const Word size = bits & std::numeric_limits<Word>::max();
    uint32_t own = size > 0 ? kSubnormal : 0;
    own = size >= normal ? uint32_t{kTiny} : own;
    own = size >= tiny ? 0 : own;
    own = size >= huge ? uint32_t{kHuge} : own;
    own = size == infinity ? uint32_t{kNegativeInfinity} : own;
    own = bits == infinity ? uint32_t{kPositiveInfinity} : own;
    classes |= size > infinity ? uint32_t{kNanClass} : own;
  }
  return classes;
}

// The bits of the least normal, ordinary, huge and infinite magnitudes.
std::array<int64_t, 4> class_edges(DType dtype) {
  const double normal = format_of(dtype).min_normal();
  const Tensor edges(dtype, {4}, {normal, std::max(kTinyBelow, normal), kHugeFrom, kInfinity});
  std::array<int64_t, 4> bits{};
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<int64_t>(edges.bits(i));
  return bits;
}

}  // namespace

ValueClasses classify_element(const Tensor& tensor, int64_t i) {
  const DType dtype = tensor.dtype();
  const double value = tensor.real(i);
  const double magnitude = std::abs(value);
  if (!is_float(dtype)) {
    return size_of(dtype) > 1 && magnitude > static_cast<double>(highest_integer(dtype)) / 2 ? kHuge
                                                                                             : 0;
  }
  if (std::isnan(value)) return kNanClass;
  if (std::isinf(value)) return value > 0 ? kPositiveInfinity : kNegativeInfinity;
  if (magnitude == 0) return 0;
  if (magnitude < format_of(dtype).min_normal()) return kSubnormal;
  if (magnitude < kTinyBelow) return kTiny;
  return magnitude >= kHugeFrom ? kHuge : 0;
}

ValueClasses classify_elements(const Tensor& tensor) {
  if (is_wide_float(tensor.dtype())) {
    static const std::array kEdges = {class_edges(DType::f16), class_edges(DType::bf16),
                                      class_edges(DType::f32), class_edges(DType::f64)};
    const std::array<int64_t, 4>& edges = kEdges[static_cast<size_t>(tensor.dtype())];
    if (tensor.dtype() == DType::f32) return dispatched<classify_floats<int32_t>>(tensor, edges);
    if (tensor.dtype() == DType::f64) return dispatched<classify_floats<int64_t>>(tensor, edges);
    return dispatched<classify_floats<int16_t>>(tensor, edges);
  }
  if (!is_float(tensor.dtype()) && size_of(tensor.dtype()) == 1) return 0;
  ValueClasses classes = 0;
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) classes |= classify_element(tensor, i);
  return classes;
}

std::vector<std::string> names_of_classes(ValueClasses classes) {
  std::vector<std::string> names;
  unsigned bit = 1;
  for (const char* name : {"nan", "+inf", "-inf", "subnormal", "huge", "tiny"}) {
    if ((classes & bit) != 0) names.emplace_back(name);
    bit *= 2;
  }
  return names;
}

}  // namespace kerf
