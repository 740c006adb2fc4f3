#include "kernels/tensors.h"

#include <algorithm>
#include <cmath>

#include "kernels/arrays.h"

namespace reference {
namespace {

template <class From, class To>
void convert(std::span<const From> from, std::span<To> to) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): i8 elements are numbers, not characters.
  for (size_t i = 0; i < from.size(); ++i) to[i] = static_cast<To>(from[i]);
}

// A sign bit, and a magnitude whose patterns count up through the numbers.
struct Float8 {
  int fraction_bits;
  int least_exponent;  // of a normal number
  int beyond;          // the pattern after the largest number: E5M2's infinity, or E4M3's NaN

  static constexpr int kSign = 0x80, kNotANumber = 0x7f;

  [[nodiscard]] float decode(uint8_t bits) const {
    const int pattern = bits % kSign;
    const int binades = std::max((pattern >> fraction_bits) - 1, 0);
    float size = std::ldexp(static_cast<float>(pattern - (binades << fraction_bits)),
                            least_exponent + binades - fraction_bits);
    if (pattern == beyond) size = kInfinity<float>;
    if (pattern > beyond || pattern == kNotANumber) size = kNaN<float>;
    return bits >= kSign ? -size : size;
  }

  // To nearest, ties to even, without saturation.
  [[nodiscard]] uint8_t encode(double value) const {
    int pattern = std::isnan(value) ? kNotANumber : beyond;
    if (std::isfinite(value)) {
      const int exponent = std::max(std::ilogb(value), least_exponent);
      const double steps = std::rint(std::ldexp(std::abs(value), fraction_bits - exponent));
      const int binades = exponent - least_exponent;
      pattern = std::min((binades << fraction_bits) + static_cast<int>(steps), beyond);
    }
    return static_cast<uint8_t>(std::signbit(value) ? pattern + kSign : pattern);
  }
};

Float8 float8_of(DLDataType dtype) {
  return dtype.code == KERF_DL_FLOAT8_E4M3 ? Float8{3, -6, 0x7f} : Float8{2, -14, 0x7c};
}

}  // namespace

void widen(const DLTensor& tensor, std::span<float> values) {
  if (tensor.dtype.bits == 8) {
    const Float8 format = float8_of(tensor.dtype);
    const std::span<const uint8_t> bytes = elements<const uint8_t>(tensor);
    for (size_t i = 0; i < bytes.size(); ++i) values[i] = format.decode(bytes[i]);
  } else if (tensor.dtype.code == kDLBfloat) {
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
  if (tensor.dtype.bits == 8) {
    const Float8 format = float8_of(tensor.dtype);
    const std::span<uint8_t> bytes = elements<uint8_t>(tensor);
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = format.encode(values[i]);
  } else if (tensor.dtype.code == kDLBfloat) {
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
  if (dtype.bits == 8) return float8_of(dtype).decode(float8_of(dtype).encode(value));
  const auto single = static_cast<float>(value);
  if (dtype.bits == 32) return single;
  return dtype.code == kDLBfloat ? static_cast<float>(Eigen::bfloat16(single))
                                 : static_cast<float>(Eigen::half(single));
}

}  // namespace reference
