#include "numeric/float_format.h"

#include <cmath>

namespace kerf {

double FloatFormat::above(double value) const {
  if (std::isnan(value) || value == kInfinity) return value;
  if (value == -kInfinity) return -max();
  // Towards zero from a power of two, the gap is the narrower one below it.
  return round(value + ulp(value < 0 ? std::nextafter(value, 0.0) : value));
}

}  // namespace kerf
