// Smooth activations. Most are x times a gate that rises from 0 to 1.
#include "ops/elementwise/logistic.h"

namespace kerf::pointwise {
namespace {

std::vector<EdgeNote> gate_notes(const std::string& name) {
  return {{kNegativeInfinity, name + " tends to 0 at -inf; NaN there is a `limit` warning"},
          {kPositiveInfinity | kHuge, "far from 0, " + name + "(x) is x or 0"}};
}

// Where exp(-x²/2) crosses each of exp's thresholds.
std::vector<double> gaussian_thresholds(const FloatFormat& format) {
  std::vector<double> points = exp_thresholds(format);
  for (double& point : points) point = std::sqrt(2 * std::abs(point));
  return points;
}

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

const Registration kGelu(
    elementwise({
        .name = "gelu",
        .summary =
            "y = x * Phi(x), where Phi is the normal distribution function (not the tanh form)",
        .notes = gate_notes("gelu"),
        .thresholds = gaussian_thresholds,
    }),
    values([]<class R>(const Element<R>& e) { return gated(e.m, e[0], normal_cdf(e.m, e[0])); }),
    gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
      const Bound<R>& x = e[0];
      const Bound<R> dx =
          gated_gradient(e.m, e.dy(), x, x, normal_cdf(e.m, x), normal_density(e.m, x));
      return {despite_power(e.m, dx, x.magnitude() * x.magnitude())};
    }));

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

const Registration kGeluTanh(
    elementwise({
        .name = "gelu_tanh",
        .aliases = {"FastGelu", "gelu_new", "gelu_pytorch_tanh", "gelu_approximate"},
        .summary = "y = x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 * x^3)))",
        .notes = gate_notes("gelu_tanh"),
        .thresholds =
            [](const FloatFormat& format) {
              // Where the cubic term alone crosses exp's thresholds, and where x³ overflows.
              std::vector<double> points = exp_thresholds(format);
              for (double& point : points) point = std::cbrt(point / 0.0713548);
              points.push_back(std::cbrt(format.max()));
              return points;
            },
    }),
    values([]<class R>(const Element<R>& e) {
      // (1 + tanh(t)) / 2 is sigmoid(2t), which does not cancel.
      const Bound<R> exponent = e.m.mul(e[0], cubic_factor(e.m, e[0], 1));
      return gated(e.m, e[0], through_one_plus(e.m, sigmoid(e.m, exponent)));
    }),
    gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
      const Bound<R>& x = e[0];
      const Bound<R> exponent = e.m.mul(x, cubic_factor(e.m, x, 1));
      const Bound<R> gate = through_one_plus(e.m, sigmoid(e.m, exponent));
      // 1 - tanh² cancels on both sides of 0.
      const Bound<R> bell = sigmoid_slope(e.m, e.m.handed_on(sigmoid(e.m, absolute(exponent))));
      const Bound<R> dx =
          gated_gradient(e.m, e.dy(), x, exponent, gate, e.m.mul(bell, cubic_factor(e.m, x, 3)));
      return {despite_power(e.m, dx, 3 * x.magnitude() * x.magnitude())};
    }));

template <class R>
Bound<R> silu_gradient(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& x) {
  const Bound<R> gate = m.handed_on(sigmoid(m, x));
  return gated_gradient(m, dy, x, x, gate, sigmoid_slope(m, gate));
}

const Registration kSilu(elementwise({
                             .name = "silu",
                             .aliases = {"swish"},
                             .summary = "y = x * sigmoid(x)",
                             .notes = gate_notes("silu"),
                             .thresholds = exp_thresholds,
                         }),
                         values([]<class R>(const Element<R>& e) {
                           return gated(e.m, e[0], sigmoid(e.m, e[0]));
                         }),
                         gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
                           return {silu_gradient(e.m, e.dy(), e[0])};
                         }));

template <class R>
Bound<R> swiglu(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& up) {
  const Bound<R> gate = sigmoid(m, x);
  Bound<R> y = m.mul(m.handed_on(gated(m, x, gate)), up);
  if (!x.is_finite()) return y;
  // silu(x) is not 0, though it may underflow.
  if (up.is_point() && real::isinf(up.lo)) return m.exact_product(x, up).joined(y);
  return y.joined(m.mul(x, gate, up));
}

const Registration kSwiglu(
    elementwise({
        .name = "swiglu",
        .aliases = {"silu_and_mul", "silu_mul"},
        .summary = "y = silu(gate) * up",
        .inputs = {{"gate", {"n"}}, {"up", {"n"}}},
        .notes = gate_notes("silu"),
        .thresholds = exp_thresholds,
    }),
    values([]<class R>(const Element<R>& e) { return swiglu(e.m, e[0], e[1]); }),
    gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
      const Bound<R>&x = e[0], &up = e[1];
      if (!x.is_finite()) return no_gradients<R>();
      const Bound<R> scaled = e.m.handed_on(e.m.mul(e.dy(), up));
      Bound<R> dx = silu_gradient(e.m, scaled, x);
      dx = dx.joined(e.m.mul(silu_gradient(e.m, e.dy(), x), up))
               .joined(e.m.mul(silu_gradient(e.m, up, x), e.dy()));
      const bool fits = scaled.is_finite() && scaled.magnitude() <= e.m.storage.max;
      // Under the `overflow` model, dy · up · x may be inf.
      return {fits && !dx.may_nan ? dx : Bound<R>::anything(dx.ideal), swiglu(e.m, x, e.dy())};
    }));

template <class R>
Bound<R> mish_gate(const Arithmetic<R>& m, const Bound<R>& x) {
  const Bound<R> gate =
      built_on_exp<R>(m, x, [](const R& v) { return real::tanh(exact_softplus(v)); }, 3);
  // A composite also stores the softplus.
  return m.model.rounding == Rounding::op ? m.widened(gate, m.storage.u, m.storage.tiny) : gate;
}

const Registration kMish(
    elementwise({
        .name = "mish",
        .summary = "y = x * tanh(softplus(x))",
        .notes = gate_notes("mish"),
        .thresholds = softplus_thresholds,
    }),
    values([]<class R>(const Element<R>& e) { return gated(e.m, e[0], mish_gate(e.m, e[0])); }),
    gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
      const Bound<R> gate = e.m.handed_on(mish_gate(e.m, e[0]));
      const Bound<R> bell = e.m.handed_on(e.m.sub(point<R>(1), e.m.mul(gate, gate)));
      return {gated_gradient(e.m, e.dy(), e[0], e[0], gate, e.m.mul(bell, sigmoid(e.m, e[0])))};
    }));

}  // namespace
}  // namespace kerf::pointwise
