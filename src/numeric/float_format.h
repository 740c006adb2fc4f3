#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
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
    const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & 0x7ffULL << 52U);
    return std::min(std::max(binade, min_normal()), power_of_two(max_exponent)) * (2 * roundoff());
  }
  // To nearest, ties to even, in one step. Beyond max() it is infinite, in any format.
  double round(double value) const {
    if (precision == std::numeric_limits<float>::digits) return static_cast<float>(value);
    if (precision == std::numeric_limits<double>::digits) return value;
    // Next to this number, the doubles are one ulp of the format apart, so the addition rounds.
    const double magnet = ulp(value) * 0x1.8p52, size = (std::abs(value) + magnet) - magnet;
    return std::copysign(size > max() ? kInfinity : size, value);
  }
  // The neighbours of a number of this format.
  double above(double value) const;
  double below(double value) const { return -above(-value); }

  // Bit patterns of the 8- and 16-bit formats. One that has no infinity stores NaN for it.
  constexpr double decode(uint16_t bits) const {
    const unsigned hidden = 1U << (precision - 1), size = bits & (sign_bit() - 1);
    auto magnitude = std::bit_cast<double>((uint64_t{size} << (53 - precision)) + rebias());
    if (size < hidden) magnitude = size * min_subnormal();
    if (magnitude > max()) magnitude = size % hidden == 0 ? kInfinity : kNaN;
    const uint64_t sign = bits >= sign_bit() ? uint64_t{1} << 63U : 0;
    return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | sign);
  }
  uint16_t encode(double value) const {
    const uint64_t hidden = 1U << (precision - 1);
    const double size = std::abs(round(value));
    // A subnormal's bits are those that it adds to the least normal number.
    const bool is_subnormal = size < min_normal();
    const auto normal = std::bit_cast<uint64_t>(size + (is_subnormal ? min_normal() : 0));
    uint64_t bits = ((normal - rebias()) >> (53 - precision)) - (is_subnormal ? hidden : 0);
    if (!(size <= max())) bits = sign_bit() - (has_infinity ? hidden : 1);
    if (std::isnan(size)) bits |= hidden / 2;
    return static_cast<uint16_t>(std::bit_cast<int64_t>(value) < 0 ? bits | sign_bit() : bits);
  }

  constexpr bool operator==(const FloatFormat&) const = default;

 private:
  constexpr unsigned sign_bit() const {
    return static_cast<unsigned>(2 * (2 - min_exponent())) << (precision - 1);
  }
  // What turns the exponent of a normal number into a double's.
  constexpr uint64_t rebias() const { return static_cast<uint64_t>(1022 + min_exponent()) << 52U; }
};

inline constexpr FloatFormat kFloat8E4M3{4, 8, false};
inline constexpr FloatFormat kFloat8E5M2{3, 15};
inline constexpr FloatFormat kHalf{11, 15};
inline constexpr FloatFormat kBrainFloat{8, 127};
inline constexpr FloatFormat kSingle{24, 127};
inline constexpr FloatFormat kDouble{53, 1023};

}  // namespace kerf
