#include "numeric/functions.h"
#include "ops/families.h"

namespace kerf {
namespace {

// Through erfc: 1 + erf would cancel, and hand that loss to the kernel as an allowance.
template <class R>
Bound<R> normal_cdf(const Arithmetic<R>& m, const Bound<R>& x) {
  const Bound<R> scaled = m.mul(-x, m.constant(real::sqrt(R(0.5))));
  return m.mul(Bound<R>::exact(0.5), erfc(m, scaled));
}

template <class R>
Bound<R> normal_density(const Arithmetic<R>& m, const Bound<R>& x) {
  const Bound<R> exponent = m.mul(Bound<R>::exact(-0.5), m.mul(x, x));
  return m.mul(exp(m, exponent), m.constant(1 / real::sqrt(2 * real::acos(R(-1)))));
}

const Registration kGelu(
    elementwise({
        .name = "gelu",
        .formula =
            "y = x * Phi(x), where Phi is the normal distribution function (not the tanh form)",
        .notes = {{kNegativeInfinity, "gelu tends to 0 at -inf; NaN there is a `limit` warning"},
                  {kPositiveInfinity | kHuge, "far from 0, gelu(x) is x or 0"}},
        .thresholds =
            [](const FloatFormat& format) {
              // Where exp(-x²/2) crosses each of exp's thresholds.
              std::vector<double> points = exp_thresholds(format);
              for (double& point : points) point = std::sqrt(2 * std::abs(point));
              return points;
            },
    }),
    []<class R>(Evaluation<R>& e) {
      map_elements(e, [&](const Bound<R>& x) {
        if (!x.is(-kInfinity)) return e.m.mul(x, normal_cdf(e.m, x));
        return e.m.model.limit ? Bound<R>::exact(0).or_nan() : Bound<R>::exact(0);
      });
    },
    []<class R>(Evaluation<R>& e) {
      map_slopes(e, [&](const Bound<R>& x, const Bound<R>&) {
        const Bound<R> slope = e.m.add(normal_cdf(e.m, x), e.m.mul(x, normal_density(e.m, x)));
        // The density's x² overflows, and what multiplies it by 0 gets NaN.
        const bool overflows = e.m.model.overflow && x.magnitude() * x.magnitude() > e.m.step.max;
        return overflows ? slope.or_nan() : slope;
      });
    });

}  // namespace
}  // namespace kerf
