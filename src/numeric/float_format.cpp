#include "numeric/float_format.h"

#include <algorithm>
#include <cmath>

namespace kerf {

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

uint16_t FloatFormat::encode(double value) const {
  const unsigned hidden = 1U << (precision - 1);
  const unsigned sign = sign_bit();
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
