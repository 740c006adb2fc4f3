#include "tensor/value_class.h"

#include <cmath>

#include "numeric/lanes.h"

namespace kerf {
namespace {

constexpr double kTinyBelow = 0x1p-40, kHugeFrom = 0x1p40;

// Without branches, so that it is vectorised.
KERF_INLINED uint32_t classify_floats(const Tensor& tensor) {
  const auto bits_of = [](double value) {
    return std::bit_cast<int32_t>(static_cast<float>(value));
  };
  const int32_t infinity = bits_of(kInfinity), normal = bits_of(kSingle.min_normal());
  const int32_t tiny = bits_of(kTinyBelow), huge = bits_of(kHugeFrom);
  uint32_t classes = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto bits = tensor.word<int32_t>(i);
    const int32_t size = bits & INT32_MAX;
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
  if (tensor.dtype() == DType::f32) return dispatched<classify_floats>(tensor);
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
