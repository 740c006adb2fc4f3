// The error function and its relatives.
#include "numeric/special_functions.h"
#include "ops/elementwise/unary.h"

namespace kerf::unary {
namespace {

template <class R>
Bound<R> erf_slope(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.mul(m.constant(2 / real::sqrt(real::pi<R>())), exp(m, -squared(m, x)));
}

// Where approximations usually change.
std::vector<double> erf_thresholds(const FloatFormat& /*format*/) { return {1, 2, 4, 8}; }

// Where exp(-x²) overflows in a reflection, and where an asymptotic series takes over.
std::vector<double> tail_thresholds(const FloatFormat& format) {
  return {1, 6.1, 10, 20, 50, 5e7, std::sqrt(std::log(format.max())), std::sqrt(format.max())};
}

// x / sqrt(2) has two roundings, and the erfc and the logarithm that follow do not magnify each
// other's errors.
template <class R>
Bound<R> through_erfc(const Arithmetic<R>& m, const Bound<R>& x, OfReal<R> function, Tail tail) {
  const Bound<R> image = at_ends(m.rounded(x, 2), function);
  if (image.only_nan()) return image;
  // Far to the right it is 0 only because the real type underflows, which hides its sign.
  const bool is_negative = tail == Tail::absolute;
  const Bound<R> size = from_library(m, is_negative ? -image : image, tail);
  const Bound<R> y = m.widened(size, m.function_relative_error(), 0);
  return is_negative ? -y : y;
}

// Backward passes take exp(-x²/2 - y) / sqrt(2π), where y's rounding is an absolute error of the
// exponent.
template <class R>
Bound<R> log_ndtr_slope(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& y) {
  Bound<R> slope = through_erfc<R>(m, x, real::log_normal_cdf_slope<R>, Tail::relative);
  if (!m.model.conditioning && !m.model.overflow && m.step.format == m.working.format) return slope;
  const Bound<R> half_square = m.mul(number(m, 0.5), squared(m, x));
  if (m.model.overflow && !half_square.is_finite()) return Bound<R>::anything(slope.ideal);
  if (!m.model.conditioning && m.step.format == m.working.format) return slope;
  const Bound<R> log_root = m.constant(real::log(2 * real::pi<R>()) / 2);
  return slope.joined(exp(m, m.sub(-m.add(half_square, log_root), y)));
}

const Registration kErf(elementwise({
                            .name = "erf",
                            .summary = "y = the error function of x",
                            .notes = {{kInfinities | kHuge, "erf tends to -1 and 1"},
                                      {kTiny | kSubnormal, "near 0, erf(x) is 2x / sqrt(pi)"}},
                            .thresholds = erf_thresholds,
                        }),
                        monotonic([](const auto& x) { return real::erf(x); }, Tail::absolute),
                        slopes([](const auto& m, const auto& x, const auto&) {
                          return erf_slope(m, x);
                        }));

const Registration kErfc(elementwise({
                             .name = "erfc",
                             .summary = "y = 1 - erf(x), without cancellation for large x",
                             .notes = {{kInfinities | kHuge, "erfc tends to 2 and 0"}},
                             .thresholds = erf_thresholds,
                         }),
                         values([](const auto& m, const auto& x) { return erfc(m, x); }),
                         slopes([](const auto& m, const auto& x, const auto&) {
                           return -erf_slope(m, x);
                         }));

const Registration kErfinv(
    elementwise({
        .name = "erfinv",
        .aliases = {"erf_inv"},
        .summary = "y = the number whose erf is x; infinite at -1 and 1",
        .notes = {{kInfinities | kHuge, "erfinv is NaN outside [-1, 1]"},
                  {kTiny | kSubnormal, "near 0, erfinv(x) is x * sqrt(pi) / 2"}},
        .thresholds =
            [](const FloatFormat& format) {
              return std::vector{0.7, 0.99, 0.9999, 1 - std::sqrt(format.roundoff()), 1.0};
            },
    }),
    monotonic([](const auto& x) { return real::inverse_erf(x); }, Tail::absolute, -1, 1),
    slopes([]<class R>(const Arithmetic<R>& m, const Bound<R>&, const Bound<R>& y) {
      if (real::isinf(y.ideal)) return Bound<R>::nan();
      return m.mul(m.constant(real::sqrt(real::pi<R>()) / 2), exp(m, squared(m, y)));
    }));

const Registration kErfcx(
    elementwise({
        .name = "erfcx",
        .summary = "y = exp(x^2) * erfc(x)",
        .notes = {{kInfinities | kHuge,
                   "far to the right erfcx(x) is 1 / (x * sqrt(pi)), and to the left it is inf"}},
        .thresholds = tail_thresholds,
    }),
    values([]<class R>(const Arithmetic<R>& m, const Bound<R>& x) {
      // As the product of exp and erfc, it has the errors of both.
      const Bound<R> y = m.function(x, real::scaled_erfc<R>, Tail::relative);
      return m.rounded(m.widened(y, m.function_relative_error(), 0));
    }),
    slopes([]<class R>(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& y) {
      return m.sub(m.mul(number(m, 2), x, y), m.constant(2 / real::sqrt(real::pi<R>())));
    }));

const Registration kLogNdtr(
    elementwise({
        .name = "log_ndtr",
        .summary = "y = the logarithm of the normal distribution function at x",
        .notes = {{kInfinities | kHuge,
                   "far to the left log_ndtr(x) is -x^2 / 2, and to the right it is 0"}},
        .thresholds = tail_thresholds,
    }),
    values([]<class R>(const Arithmetic<R>& m, const Bound<R>& x) {
      Bound<R> y = through_erfc<R>(m, x, real::log_normal_cdf<R>, Tail::absolute);
      // A kernel may square x before it halves it.
      if (m.model.overflow && y.lo < -m.step.max / 2) y.lo = -kInfinity;
      return y;
    }),
    slopes([](const auto& m, const auto& x, const auto& y) { return log_ndtr_slope(m, x, y); }));

const Registration kNdtri(
    elementwise({
        .name = "ndtri",
        .aliases = {"probit"},
        .summary = "y = the quantile x of the normal distribution; -inf at 0 and inf at 1",
        .notes = {{kInfinities | kHuge, "ndtri is NaN outside [0, 1]"},
                  {kTiny | kSubnormal, "near 0, ndtri(x) is about -sqrt(-2 log x)"}},
        .thresholds =
            [](const FloatFormat&) {
              return std::vector{std::exp(-32), std::exp(-2), 1 - std::exp(-2)};
            },
    }),
    monotonic([](const auto& x) { return real::normal_quantile(x); }, Tail::absolute, 0, 1),
    slopes([]<class R>(const Arithmetic<R>& m, const Bound<R>&, const Bound<R>& y) {
      if (real::isinf(y.ideal)) return Bound<R>::nan();
      return m.mul(m.constant(real::sqrt(2 * real::pi<R>())),
                   exp(m, m.mul(number(m, 0.5), squared(m, y))));
    }));

}  // namespace
}  // namespace kerf::unary
