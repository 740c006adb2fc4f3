#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace kerf {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// 2^exponent, for exponents from -1074 to 1023.
constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(exponent >= -1022 ? static_cast<uint64_t>(exponent + 1023) << 52U
                                                 : uint64_t{1} << (exponent + 1074));
}

// floor(log2(|value|)) for normal doubles, and -1023 below them.
constexpr int exponent_of(double value) {
  return static_cast<int>(std::bit_cast<uint64_t>(value) >> 52U & 0x7ffU) - 1023;
}

// An IEEE 754 style binary format whose values are all doubles.
struct FloatFormat {
  int precision;     // significand bits, the hidden one included
  int max_exponent;  // of the largest finite number
  // Without infinities the top binade holds numbers too, and only its last pattern is NaN.
  bool has_infinity = true;

  constexpr int min_exponent() const { return (has_infinity ? 1 : 2) - max_exponent; }
  constexpr int subnormal_exponent() const { return min_exponent() - precision + 1; }
  constexpr double roundoff() const { return power_of_two(-precision); }
  constexpr double min_normal() const { return power_of_two(min_exponent()); }
  constexpr double min_subnormal() const { return power_of_two(subnormal_exponent()); }
  constexpr double max() const {
    return (2 - (has_infinity ? 2 : 4) * roundoff()) * power_of_two(max_exponent);
  }

  // The gap between the numbers of this format around a finite value.
  double ulp(double value) const {
    const int exponent = exponent_of(value), least = min_exponent();
    const int binade = exponent < least ? least : exponent > max_exponent ? max_exponent : exponent;
    return power_of_two(binade - precision + 1);
  }
  // To nearest, ties to even, in one step. Beyond max() it is infinite, in any format.
  double round(double value) const {
    if (precision == std::numeric_limits<float>::digits) return static_cast<float>(value);
    return precision == std::numeric_limits<double>::digits ? value : round_to_few_bits(value);
  }
  // The neighbours of a number of this format.
  double above(double value) const;
  double below(double value) const { return -above(-value); }

  // Bit patterns of the 8- and 16-bit formats. One that has no infinity stores NaN for it.
  constexpr double decode(uint16_t bits) const {
    const unsigned hidden = 1U << (precision - 1), size = bits & (sign_bit() - 1);
    const uint64_t rebias = static_cast<uint64_t>(1022 + min_exponent()) << 52U;
    auto magnitude = std::bit_cast<double>((uint64_t{size} << (53 - precision)) + rebias);
    if (size < hidden) magnitude = size * min_subnormal();
    if (magnitude > max()) magnitude = size % hidden == 0 ? kInfinity : kNaN;
    const uint64_t sign = bits >= sign_bit() ? uint64_t{1} << 63U : 0;
    return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | sign);
  }
  uint16_t encode(double value) const;

  constexpr bool operator==(const FloatFormat&) const = default;

 private:
  constexpr unsigned sign_bit() const {
    return static_cast<unsigned>(2 * (2 - min_exponent())) << (precision - 1);
  }
  double round_to_few_bits(double value) const;
};

inline constexpr FloatFormat kFloat8E4M3{4, 8, false};
inline constexpr FloatFormat kFloat8E5M2{3, 15};
inline constexpr FloatFormat kHalf{11, 15};
inline constexpr FloatFormat kBrainFloat{8, 127};
inline constexpr FloatFormat kSingle{24, 127};
inline constexpr FloatFormat kDouble{53, 1023};

}  // namespace kerf
