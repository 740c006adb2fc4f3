#include "kernels/tensors.h"

#include "kernels/arrays.h"

namespace reference {
namespace {

template <class From, class To>
void convert(std::span<const From> from, std::span<To> to) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): i8 elements are numbers, not characters.
  for (size_t i = 0; i < from.size(); ++i) to[i] = static_cast<To>(from[i]);
}

}  // namespace

void widen(const DLTensor& tensor, std::span<float> values) {
  if (tensor.dtype.code == kDLBfloat) {
    convert(elements<const Eigen::bfloat16>(tensor), values);
  } else {
    convert(elements<const Eigen::half>(tensor), values);
  }
}

void widen(const DLTensor& tensor, std::span<int64_t> values) {
  if (tensor.dtype.bits == 32) {
    convert(elements<const int32_t>(tensor), values);
  } else if (tensor.dtype.code == kDLUInt) {
    convert(elements<const uint8_t>(tensor), values);
  } else {
    convert(elements<const int8_t>(tensor), values);
  }
}

void narrow(std::span<const float> values, const DLTensor& tensor) {
  if (tensor.dtype.code == kDLBfloat) {
    convert(values, elements<Eigen::bfloat16>(tensor));
  } else {
    convert(values, elements<Eigen::half>(tensor));
  }
}

void narrow(std::span<const int64_t> values, const DLTensor& tensor) {
  if (tensor.dtype.bits == 32) {
    convert(values, elements<int32_t>(tensor));
  } else {
    convert(values, elements<uint8_t>(tensor));  // The low byte is the same with either sign.
  }
}

double round_to(DLDataType dtype, double value) {
  if (dtype.bits == 64) return value;
  const auto single = static_cast<float>(value);
  if (dtype.bits == 32) return single;
  return dtype.code == kDLBfloat ? static_cast<float>(Eigen::bfloat16(single))
                                 : static_cast<float>(Eigen::half(single));
}

}  // namespace reference
