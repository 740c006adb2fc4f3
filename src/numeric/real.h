#pragma once

#include <cmath>
#include <type_traits>

#include "numeric/big_float.h"
#include "numeric/float_format.h"

// Oracles are templates over a real type R: double and long double screen, BigFloat confirms.
#define KERF_FOR_EACH_REAL(MACRO) MACRO(double) MACRO(long double) MACRO(BigFloat)

// One spelling of each function for all three.
namespace kerf::real {

#define KERF_REAL_FUNCTION(name)                                  \
  inline double name(double x) { return std::name(x); }           \
  inline long double name(long double x) { return std::name(x); } \
  inline BigFloat name(const BigFloat& x) { return x.apply(mpfr_##name); }

KERF_REAL_FUNCTION(abs)
KERF_REAL_FUNCTION(acos)
KERF_REAL_FUNCTION(erfc)
KERF_REAL_FUNCTION(exp)
KERF_REAL_FUNCTION(log)
KERF_REAL_FUNCTION(log1p)
KERF_REAL_FUNCTION(sqrt)
KERF_REAL_FUNCTION(tanh)
#undef KERF_REAL_FUNCTION

using std::isfinite;
using std::isinf;
using std::isnan;
inline bool isfinite(const BigFloat& x) { return mpfr_number_p(x.get()) != 0; }
inline bool isinf(const BigFloat& x) { return mpfr_inf_p(x.get()) != 0; }
inline bool isnan(const BigFloat& x) { return mpfr_nan_p(x.get()) != 0; }

// These keep `a` when `b` is NaN.
template <class R>
R min(const R& a, const std::type_identity_t<R>& b) {
  return b < a ? b : a;
}
template <class R>
R max(const R& a, const std::type_identity_t<R>& b) {
  return b > a ? b : a;
}

// The nearest number of a format.
template <class R>
double round_to(const FloatFormat& format, const R& x) {
  auto nearest = static_cast<double>(x);
  if (format == kDouble || !std::isfinite(nearest)) return nearest;
  // Rounding to odd on the way through double keeps the second rounding from seeing a false tie.
  if (R(nearest) != x && std::bit_cast<uint64_t>(nearest) % 2 == 0) {
    nearest = std::nextafter(nearest, R(nearest) < x ? kInfinity : -kInfinity);
  }
  return format.round(nearest);
}

}  // namespace kerf::real
