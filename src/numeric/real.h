#pragma once

#include <cmath>
#include <type_traits>

#include "numeric/big_float.h"
#include "numeric/float_format.h"

// Oracles are templates over a real type R: double and long double screen, BigFloat confirms.
#define KERF_FOR_EACH_REAL(MACRO) MACRO(double) MACRO(long double) MACRO(BigFloat)

// One spelling of each function for all three.
namespace kerf::real {

#define KERF_REAL_FUNCTION_AS(name, in_mpfr)                      \
  inline double name(double x) { return std::name(x); }           \
  inline long double name(long double x) { return std::name(x); } \
  inline BigFloat name(const BigFloat& x) { return x.apply(in_mpfr); }
#define KERF_REAL_FUNCTION(name) KERF_REAL_FUNCTION_AS(name, mpfr_##name)
KERF_REAL_FUNCTION(abs)
KERF_REAL_FUNCTION(acos)
KERF_REAL_FUNCTION(acosh)
KERF_REAL_FUNCTION(asin)
KERF_REAL_FUNCTION(asinh)
KERF_REAL_FUNCTION(atan)
KERF_REAL_FUNCTION(atanh)
KERF_REAL_FUNCTION(cbrt)
KERF_REAL_FUNCTION(cos)
KERF_REAL_FUNCTION(cosh)
KERF_REAL_FUNCTION(erf)
KERF_REAL_FUNCTION(erfc)
KERF_REAL_FUNCTION(exp)
KERF_REAL_FUNCTION(exp2)
KERF_REAL_FUNCTION(expm1)
KERF_REAL_FUNCTION(log)
KERF_REAL_FUNCTION(log10)
KERF_REAL_FUNCTION(log1p)
KERF_REAL_FUNCTION(log2)
KERF_REAL_FUNCTION(sin)
KERF_REAL_FUNCTION(sinh)
KERF_REAL_FUNCTION(sqrt)
KERF_REAL_FUNCTION(tan)
KERF_REAL_FUNCTION(tanh)
KERF_REAL_FUNCTION_AS(ceil, mpfr_rint_ceil)
KERF_REAL_FUNCTION_AS(floor, mpfr_rint_floor)
KERF_REAL_FUNCTION_AS(rint, mpfr_rint_roundeven)
KERF_REAL_FUNCTION_AS(round, mpfr_rint_round)
KERF_REAL_FUNCTION_AS(trunc, mpfr_rint_trunc)
#undef KERF_REAL_FUNCTION
#undef KERF_REAL_FUNCTION_AS

#define KERF_REAL_FUNCTION(name)                                                    \
  inline double name(double a, double b) { return std::name(a, b); }                \
  inline long double name(long double a, long double b) { return std::name(a, b); } \
  inline BigFloat name(const BigFloat& a, const BigFloat& b) { return a.apply(mpfr_##name, b); }
KERF_REAL_FUNCTION(atan2)
KERF_REAL_FUNCTION(copysign)
KERF_REAL_FUNCTION(fmod)
KERF_REAL_FUNCTION(hypot)
KERF_REAL_FUNCTION(pow)
#undef KERF_REAL_FUNCTION

template <class R>
R pi() {
  return acos(R(-1));
}

using std::signbit;
inline bool signbit(const BigFloat& x) { return mpfr_signbit(x.get()) != 0; }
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
