#include "numeric/float_format.h"

#include <algorithm>
#include <cmath>

namespace kerf {
namespace {

unsigned sign_bit(const FloatFormat& format) {
  return static_cast<unsigned>(2 * (2 - format.min_exponent())) << (format.precision - 1);
}

}  // namespace

double FloatFormat::round_to_few_bits(double value) const {
  if (!std::isfinite(value)) return value;
  // Next to this number, the doubles are one ulp of the format apart, so the addition rounds.
  const double magnet = ulp(value) * 0x1.8p52;
  const double rounded = (std::abs(value) + magnet) - magnet;
  return std::copysign(rounded > max() ? kInfinity : rounded, value);
}

double FloatFormat::above(double value) const {
  if (std::isnan(value) || value == kInfinity) return value;
  if (value == -kInfinity) return -max();
  // Towards zero from a power of two, the gap is the narrower one below it.
  return round(value + ulp(value < 0 ? std::nextafter(value, 0.0) : value));
}

double FloatFormat::decode(uint16_t bits) const {
  const unsigned hidden = 1U << (precision - 1);
  const unsigned sign = sign_bit(*this);
  const unsigned fraction = bits & (hidden - 1);
  const auto biased = static_cast<int>((bits & (sign - 1)) >> (precision - 1));
  double magnitude = fraction * min_subnormal();
  if (biased > 0) magnitude = (hidden + fraction) * power_of_two(subnormal_exponent() + biased - 1);
  if (magnitude > max()) magnitude = fraction == 0 ? kInfinity : kNaN;
  return bits >= sign ? -magnitude : magnitude;
}

uint16_t FloatFormat::encode(double value) const {
  const unsigned hidden = 1U << (precision - 1);
  const unsigned sign = sign_bit(*this);
  const double magnitude = std::abs(round(value));
  unsigned bits = has_infinity ? sign - hidden : sign - 1;
  if (std::isnan(value)) {
    bits |= hidden / 2;
  } else if (magnitude != kInfinity) {
    const int binades = std::max(exponent_of(magnitude) - min_exponent(), 0);
    bits = binades * hidden + static_cast<unsigned>(magnitude / ulp(magnitude));
  }
  return static_cast<uint16_t>(std::signbit(value) ? bits | sign : bits);
}

}  // namespace kerf
