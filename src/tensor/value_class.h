#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace kerf {

// The kinds of number that kernels treat differently, as bits of a set. Ordinary numbers have none.
// The names go into finding ids, so neither they nor their limits may change.
enum ValueClass : uint8_t {
  kNanClass = 1,
  kPositiveInfinity = 2,
  kNegativeInfinity = 4,
  kSubnormal = 8,
  kHuge = 16,  // a float of 2^40 or more; an integer in the outer half of a 32- or 64-bit range
  kTiny = 32,  // a normal float below 2^-40
};
using ValueClasses = uint8_t;

ValueClasses classify_element(const Tensor& tensor, int64_t i);
ValueClasses classify_elements(const Tensor& tensor);
std::vector<std::string> names_of_classes(ValueClasses classes);

}  // namespace kerf
