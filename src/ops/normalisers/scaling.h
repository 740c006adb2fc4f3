#pragma once

#include "ops/families.h"

// What the ops that divide a set of numbers by its size have in common.
namespace kerf {

template <class R>
Bound<R> size_of_bound(const Bound<R>& x) {
  if (x.only_nan()) return x;
  return {real::abs(x.ideal), real::max(real::max(x.lo, -x.hi), 0), x.magnitude(), x.may_nan};
}

// max(x, floor), which keeps a NaN.
template <class R>
Bound<R> at_least(const Bound<R>& x, const Bound<R>& floor) {
  if (x.only_nan()) return x;
  return {real::max(x.ideal, floor.ideal), real::max(x.lo, floor.lo), real::max(x.hi, floor.hi),
          x.may_nan};
}

// What one step loses to underflow.
template <class R>
R underflow_error(const Arithmetic<R>& m) {
  return m.model.flush ? m.step.min_normal : m.step.tiny / 2;
}

// A gradient whose bound is not finite has no answer that libraries agree on.
template <class R>
Bound<R> finite_or_open(const Bound<R>& x) {
  return x.is_finite() ? x : Bound<R>::anything(x.ideal);
}

// In any order, and with the entries divided by the largest or by their number first. Squares that
// leave the range are excused only by the `overflow` model. An infinite entry gives inf or NaN.
template <class R>
Bound<R> sum_of_squares(const Arithmetic<R>& m, Line<R> x);

// A set of numbers, and the factor that normalises it.
template <class R>
struct Scaled {
  Bounds<R> values;
  Bound<R> scale;
  R offset = 0;  // the largest entry before the values were centred
};

// value · scale · gain, in any order. A composite stores the scale and the normalised value.
template <class R>
Bound<R> scaled_by(const Arithmetic<R>& m, const Bound<R>& value, const Bound<R>& scale,
                   const Bound<R>& gain) {
  Bound<R> fused = m.mul(value, scale, gain);
  if (m.model.rounding == Rounding::once) return fused;
  return fused.joined(m.mul(m.handed_on(m.mul(value, m.handed_on(scale))), gain));
}

// The values times the scale.
template <class R>
Bounds<R> normalised(const Arithmetic<R>& m, const Scaled<R>& x);

// Whether some way of writing the derivative leaves the range, and the model excuses that.
template <class R>
bool gradient_leaves_range(const Arithmetic<R>& m, const Scaled<R>& x, Line<R> g);

// With z the normalised values: scale · (g - common - z · weight · Σ g·z).
template <class R>
Bounds<R> scaling_gradient(const Arithmetic<R>& m, const Scaled<R>& x, Line<R> g,
                           const Bound<R>& weight, const Bound<R>& common = {});

// Negative or NaN.
inline bool is_bad_eps(const Tensor& eps) { return !(eps.real(0) >= 0); }
constexpr Validity kBadEps{Demand::nothing, "bad-eps", "eps is negative or NaN"};
constexpr Validity kEmptyAxis{Demand::optional, "empty-axis",
                              "an empty axis gives an empty result, or a refusal"};

}  // namespace kerf
