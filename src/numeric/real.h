#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "numeric/big_float.h"
#include "numeric/float_format.h"

// Oracles are templates over a real type R: double and long double screen, BigFloat confirms.
#define KERF_FOR_EACH_REAL(MACRO) MACRO(double) MACRO(long double) MACRO(BigFloat)

namespace kerf {
class Pack;
}

// One spelling of each function for all three.
namespace kerf::real {

// What simd/pack.h defines, for the steps that run on several doubles at once.
Pack abs(const Pack& x);
Pack erfc(const Pack& x);
Pack exp(const Pack& x);
Pack sqrt(const Pack& x);
bool isfinite(const Pack& x);
bool isinf(const Pack& x);
bool isnan(const Pack& x);
Pack if_less(const Pack& a, const Pack& b, const Pack& then, const Pack& otherwise);
Pack min(const Pack& a, const Pack& b);
Pack max(const Pack& a, const Pack& b);
Pack ulp(const FloatFormat& format, const Pack& x);
Pack round_to(const FloatFormat& format, const Pack& x);
Pack quantum(const Pack& x);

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

// For a choice that goes either way, such as one by sign, which a branch would make slow.
template <class R>
R if_less(const std::type_identity_t<R>& a, const std::type_identity_t<R>& b, const R& then,
          const std::type_identity_t<R>& otherwise) {
  return a < b ? then : otherwise;
}

template <class R>
R ulp(const FloatFormat& format, const R& x) {
  return format.ulp(static_cast<double>(x));
}

// The largest power of two that a finite number is a multiple of. It is infinite for 0, and 0 for a
// number that is no double.
template <class R>
R quantum(const R& x) {
  const auto number = static_cast<double>(x);
  if (R(number) != x) return 0;
  const auto bits = std::bit_cast<uint64_t>(number);
  const int lowest =
      std::max(exponent_of(number), -1022) - 52 + std::countr_zero(bits | 1ULL << 52U);
  return number == 0 ? kInfinity : power_of_two(lowest);
}

// The nearest number of a format.
inline double round_to(const FloatFormat& format, double x) { return format.round(x); }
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
