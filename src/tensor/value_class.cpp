#include "tensor/value_class.h"

#include <cmath>

namespace kerf {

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
  if (magnitude < 0x1p-40) return kTiny;
  return magnitude >= 0x1p40 ? kHuge : 0;
}

ValueClasses classify_elements(const Tensor& tensor) {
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
