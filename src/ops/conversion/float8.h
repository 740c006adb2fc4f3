#pragma once

#include "ops/evaluation.h"

// What cast and quantize do with a number that an 8-bit float cannot hold.
namespace kerf {

inline Convention float8_overflow_convention() {
  return {"cast.fp8_overflow",
          {"nonfinite", "saturate"},
          2,
          "whether too large a number becomes inf (NaN in f8e4m3), or the largest 8-bit float"};
}

// Other dtypes overflow to inf when they are stored, and need nothing.
template <class R>
Bound<R> fitted_to(DType dtype, const Bound<R>& y, const Choices& choices) {
  if (!is_float8(dtype) || y.only_nan()) return y;
  const FloatFormat& format = format_of(dtype);
  const double low = real::round_to(format, y.lo), high = real::round_to(format, y.hi);
  if (std::isfinite(low) && std::isfinite(high)) return y;
  const auto clamped = [&](const R& v) {
    return real::max(real::min(v, format.max()), -format.max());
  };
  const Bound<R> saturated{clamped(y.ideal), clamped(y.lo), clamped(y.hi), y.may_nan};
  Bound<R> nonfinite = y;
  if (!format.has_infinity) nonfinite = low == high ? Bound<R>::nan() : saturated.or_nan();
  if (!choices.is("cast.fp8_overflow", "saturate")) return nonfinite;
  // An infinity has not overflowed, and some kernels that saturate keep it apart.
  return real::isinf(y.ideal) ? saturated.joined(nonfinite) : saturated;
}

}  // namespace kerf
