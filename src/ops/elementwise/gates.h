#pragma once

#include "ops/elementwise/logistic.h"

// The bounds of activations that are x times a gate, which rises from 0 to 1.
namespace kerf::pointwise {

template <class R>
Bound<R> gated(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& gate) {
  if (x.is(-kInfinity)) return m.model.limit ? point<R>(0).or_nan() : point<R>(0);
  return m.mul(x, m.handed_on(gate));
}

// dy · (gate + x · gate'), for a gate that saturates as sigmoid(exponent) does, or sooner.
template <class R>
Bound<R> gated_gradient(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& x,
                        const Bound<R>& exponent, const Bound<R>& gate,
                        const Bound<R>& gate_slope) {
  if (!x.is_finite()) return Bound<R>::anything(kNaN);
  Bound<R> dx;
  if (absolute(exponent).lo > far_out(m)) {
    dx = m.mul(dy, saturated(m, exponent.lo > 0 ? 1 : 0));
  } else {
    // Autograd sends dy down each branch, and adds up what comes back.
    dx = m.add(m.handed_on(m.mul(dy, gate)),
               m.handed_on(m.mul(m.handed_on(m.mul(dy, x)), gate_slope)));
    dx = dx.joined(m.mul(dy, m.add(gate, m.mul(x, gate_slope))));
  }
  // A kernel may get the slope from another library function, squared at worst.
  dx = m.widened(dx, 2 * m.function_relative_error(), 0);
  return m.model.overflow && !m.mul(dy, x).is_finite() ? dx.or_nan() : dx;
}

// Both forms of gelu are defined through 1 + f(x). A kernel that rounds f to 16 bits moves it by
// less than a roundoff, and by no more than its distance from -1.
template <class R>
Bound<R> through_one_plus(const Arithmetic<R>& m, const Bound<R>& gate) {
  // The terms that go into the gate are 1/2 and f/2.
  if (m.model.cancellation > 0 && m.model.is_16_bit())
    return m.widened(gate, 0, real::min(m.cancellation_in(gate.lo, 1 - gate.lo), gate.hi));
  if (m.step.format == m.working.format) return gate;
  return m.widened(gate, 0, real::min(m.step.u, gate.hi));
}

// Through erfc: 1 + erf would cancel, and hand that loss to the kernel as an allowance.
template <class R>
Bound<R> normal_cdf(const Arithmetic<R>& m, const Bound<R>& x) {
  if (!x.may_nan && x.hi < -far_out(m)) return saturated(m, 0);
  const Bound<R> scaled = m.mul(-x, m.constant(real::sqrt(R(0.5))));
  return through_one_plus(m, m.mul(point<R>(0.5), erfc(m, scaled)));
}

template <class R>
Bound<R> normal_density(const Arithmetic<R>& m, const Bound<R>& x) {
  const Bound<R> exponent = m.mul(point<R>(-0.5), m.mul(x, x));
  return m.mul(exp(m, exponent), m.constant(1 / real::sqrt(2 * real::pi<R>())));
}

// A power of x overflows, and what multiplies it by 0 gets NaN.
template <class R>
Bound<R> despite_power(const Arithmetic<R>& m, const Bound<R>& dx, const R& power) {
  return m.model.overflow && power > m.step.max ? dx.or_nan() : dx;
}

// sqrt(8/π) · (1 + weight · 0.044715 · x²). Nothing cancels, so each constant and each step counts
// as one rounding, in whatever order.
template <class R>
Bound<R> cubic_factor(const Arithmetic<R>& m, const Bound<R>& x, int weight) {
  if (x.only_nan()) return x;
  const R scale = real::sqrt(8 / real::pi<R>());
  const auto at = [&](const R& v) { return scale * (1 + v * v * (weight * 44715) / 1000000); };
  const Bound<R> size = absolute(x);
  return m.rounded({at(size.ideal), at(size.lo), at(size.hi), x.may_nan}, 7);
}

template <class R>
Bound<R> silu_gradient(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& x) {
  const Bound<R> gate = m.handed_on(sigmoid(m, x));
  return gated_gradient(m, dy, x, x, gate, sigmoid_slope(m, gate));
}

template <class R>
Bound<R> swiglu(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& up) {
  const Bound<R> gate = sigmoid(m, x);
  Bound<R> y = m.mul(m.handed_on(gated(m, x, gate)), up);
  if (!x.is_finite()) return y;
  // silu(x) is not 0, though it may underflow.
  if (up.is_point() && real::isinf(up.lo)) return m.exact_product(x, up).joined(y);
  return y.joined(m.mul(x, gate, up));
}

struct Gelu {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& x) const {
    return gated(m, x, normal_cdf(m, x));
  }
};

struct GeluGradient {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& x) const {
    const Bound<R> dx = gated_gradient(m, dy, x, x, normal_cdf(m, x), normal_density(m, x));
    return despite_power(m, dx, x.magnitude() * x.magnitude());
  }
};

struct GeluTanh {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& x) const {
    // (1 + tanh(t)) / 2 is sigmoid(2t), which does not cancel.
    const Bound<R> exponent = m.mul(x, cubic_factor(m, x, 1));
    return gated(m, x, through_one_plus(m, sigmoid(m, exponent)));
  }
};

struct GeluTanhGradient {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& x) const {
    const Bound<R> exponent = m.mul(x, cubic_factor(m, x, 1));
    const Bound<R> gate = through_one_plus(m, sigmoid(m, exponent));
    // 1 - tanh² cancels on both sides of 0.
    const Bound<R> bell = sigmoid_slope(m, m.handed_on(sigmoid(m, absolute(exponent))));
    const Bound<R> dx =
        gated_gradient(m, dy, x, exponent, gate, m.mul(bell, cubic_factor(m, x, 3)));
    return despite_power(m, dx, 3 * x.magnitude() * x.magnitude());
  }
};

struct Silu {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& x) const {
    return gated(m, x, sigmoid(m, x));
  }
};

struct SiluGradient {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& x) const {
    return silu_gradient(m, dy, x);
  }
};

struct Swiglu {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& up) const {
    return swiglu(m, x, up);
  }
};

struct SwigluGradient {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& x,
                      const Bound<R>& up) const {
    if (!x.is_finite()) return Bound<R>::anything(kNaN);
    const Bound<R> scaled = m.handed_on(m.mul(dy, up));
    const Bound<R> dx = silu_gradient(m, scaled, x)
                            .joined(m.mul(silu_gradient(m, dy, x), up))
                            .joined(m.mul(silu_gradient(m, up, x), dy));
    const bool fits = scaled.is_finite() && scaled.magnitude() <= m.storage.max;
    // Under the `overflow` model, dy · up · x may be inf.
    return fits && !dx.may_nan ? dx : Bound<R>::anything(dx.ideal);
  }
};

}  // namespace kerf::pointwise
