#pragma once

#include "ops/normalisers/scaling.h"

// What the normalisers do for each entry.
namespace kerf::steps {

struct AddSquareOfSize {
  enum : uint8_t { kIdeal, kLow, kHigh, kTerms, kNotFinite, kOnlyNan, kSums };
  template <class R>
  void operator()(Totals<R, kSums>& totals, const Bound<R>& x) const {
    const Bound<R> size = size_of_bound(x);
    if (!size.is_finite()) totals[size.only_nan() ? kOnlyNan : kNotFinite] += 1;
    totals[kIdeal] += size.ideal * size.ideal;
    totals[kLow] += size.lo * size.lo;
    totals[kHigh] += size.hi * size.hi;
    totals[kTerms] += real::if_less(0, size.hi, R(1), x.may_nan ? 1 : 0);
    totals.keep_largest(size.lo);
  }
};

struct ScaledBy {
  bool is_handed_on = false;

  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& value, const Bound<R>& scale,
                      const Bound<R>& gain) const {
    const Bound<R> scaled = scaled_by(m, value, scale, gain);
    return is_handed_on ? m.handed_on(scaled) : scaled;
  }
};

// Kernels also compute x·a + b, with a = scale·gamma and b = beta - mean·a.
struct Affine {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& deviation, const Bound<R>& scale,
                      const Bound<R>& gamma, const Bound<R>& beta) const {
    Bound<R> scaled = m.handed_on(scaled_by(m, deviation, scale, gamma));
    if (scaled.only_nan()) return scaled;
    if (!gamma.is(0)) scaled = give_or_take(scaled, 3 * underflow_error(m));
    // Beta rounds once more when it is folded into b.
    const Bound<R> y = m.add(scaled, m.rounded(beta));
    // There, an infinite a gives inf - inf.
    return gamma.is_finite() && scale.is_finite() ? y : y.or_nan();
  }
};

// scale · (g - common - z · along)
template <class S>
struct ScalingGradient {
  S jacobian_error;  // its terms off the diagonal have as much from `common` and `along` already

  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& g, const Bound<R>& z,
                      const Bound<R>& scale, const Bound<R>& rounded_common,
                      const Bound<R>& along) const {
    // Each term rounds twice more, for kernels that scale the terms before they add them.
    const Bound<R> direct =
        give_or_take(m.sub(m.rounded(g, 2), rounded_common), jacobian_error * g.magnitude());
    const Bound<R> through_scale = m.handed_on(m.rounded(m.mul(z, along), 2));
    const Bound<R> dx = m.rounded(m.mul(scale, m.sub(direct, through_scale)), 2);
    return finite_or_open(dx.is(0) ? dx : give_or_take(dx, 3 * underflow_error(m)));
  }
};

}  // namespace kerf::steps
