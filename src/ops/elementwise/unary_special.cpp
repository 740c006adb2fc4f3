#include "numeric/special_functions.h"
#include "ops/elementwise/unary.h"

namespace kerf::unary {
namespace {

// Where lgamma has its positive minimum, and a number just below that minimum.
constexpr double kDigammaRoot = 1.4616321449683623, kLeastLogGamma = -0.1215;

template <class R>
Bound<R> kept_on_pole(const Arithmetic<R>& m, const Bound<R>& x) {
  return real::is_gamma_pole(x.ideal) && is_only_perturbed(m, x) ? Bound<R>::exact(x.ideal) : x;
}

template <class R>
bool has_pole(const Bound<R>& x) {
  return real::ceil(x.lo) <= real::min(x.hi, 0);
}

// Near their zeros lgamma and digamma are differences of terms that add up to about 4 in size,
// each with a library function's error.
template <class R>
Bound<R> from_gamma_library(const Arithmetic<R>& m, const Bound<R>& image) {
  Bound<R> y = from_library(m, image, Tail::absolute);
  if (!m.model.tail || image.only_nan()) return y;
  const R error = 4 * (m.function_absolute_error(Tail::absolute) + m.model.cancellation);
  return y.joined({y.ideal, image.lo - error, image.hi + error});
}

// lgamma is convex between poles, so an interval holds a minimum only if its ends slope inwards.
template <class R>
Bound<R> log_gamma_image(const Bound<R>& x) {
  Bound<R> image = at_ends(x, real::log_gamma<R>);
  if (x.lo >= x.hi) return image;
  const R first = real::digamma(x.lo);
  const bool falls = !real::is_gamma_pole(x.lo) && first < 0;
  const bool rises = !real::is_gamma_pole(x.hi) && real::digamma(x.hi) > 0;
  // |Γ(x)| is at least π / Γ(1 − x), by the reflection formula.
  const R least = real::min(R(kLeastLogGamma), -real::log_gamma<R>(1 - real::min(x.lo, 0)));
  if (has_pole(x)) {
    image.hi = kInfinity;
    if (falls || rises || x.hi - x.lo >= 1) image.lo = least;
  } else if (falls && rises) {
    image.lo = real::max(least, real::log_gamma(x.lo) + first * (x.hi - x.lo));  // the tangent
  }
  return image;
}

// digamma rises between poles. At a pole libraries give NaN or an infinity: at zero the limit from
// the side of its sign, and elsewhere inf.
template <class R>
Bound<R> digamma(const Arithmetic<R>& m, const Bound<R>& given) {
  const Bound<R> x = kept_on_pole(m, given);
  if (x.only_nan()) return Bound<R>::nan();
  if (x.lo < 0 && has_pole(x)) {
    if (x.lo == x.hi) return {R(kNaN), R(kInfinity), R(kInfinity), true};
    return Bound<R>::anything(real::digamma(x.ideal));
  }
  const Bound<R> y = from_gamma_library(m, at_ends(x, real::digamma<R>));
  return x.lo == 0 ? y.or_nan() : y;
}

// Between poles trigamma is convex, and on the negative side it is above 8.
template <class R>
Bound<R> trigamma(const Arithmetic<R>& m, const Bound<R>& x) {
  if (x.only_nan() || real::is_gamma_pole(x.ideal)) return Bound<R>::nan();
  if (has_pole(x)) return Bound<R>::anything(real::trigamma(x.ideal));
  Bound<R> image = at_ends(x, real::trigamma<R>);
  // Its minimum lies within 0.1 of the middle between two poles.
  const R middle = real::floor(x.lo) + 0.5;
  if (x.lo < 0 && x.lo < x.hi && x.lo < middle + 0.1 && x.hi > middle - 0.1) {
    // A dip below the ends is at most f″·width²/8, and f″ is below 512 within 0.15 of the middle.
    const R width = x.hi - x.lo;
    image.lo = width < 0.05 ? image.lo - 64 * width * width : R(8);
  }
  return from_library(m, image, Tail::relative);
}

template <class R>
Bound<R> erf_slope(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.mul(m.constant(2 / real::sqrt(real::pi<R>())), exp(m, -squared(m, x)));
}

std::vector<double> erf_thresholds(const FloatFormat& format) {
  // Where exp(-x²) crosses each of exp's thresholds, and where approximations usually change.
  std::vector<double> points = exp_thresholds(format);
  for (double& point : points) point = std::sqrt(std::abs(point));
  points.insert(points.end(), {1, 2, 4, 8});
  return points;
}

std::vector<double> gamma_thresholds(const FloatFormat& format) {
  // Zeros and poles, where the asymptotic series starts, and where Γ and lgamma overflow.
  const double largest = std::log(format.max());
  return {kDigammaRoot,
          0.5040830082644554,
          2.4570247382208006,
          1,
          2,
          3,
          10,
          format == kDouble ? 171.625 : 35.04,
          format.max() / (largest - std::log(largest) - 1)};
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

const Registration kLgamma(
    elementwise({
        .name = "lgamma",
        .aliases = {"gammaln"},
        .summary = "y = log |Gamma(x)|, which is inf at 0, -1, -2 and so on",
        .notes = {{kInfinities, "lgamma of either infinity is inf"},
                  {kHuge, "lgamma(x) is about x log x, and a large negative number is a pole"},
                  {kTiny | kSubnormal, "near 0, lgamma(x) is -log |x|"}},
        .thresholds = gamma_thresholds,
    }),
    values([](const auto& m, const auto& x) {
      return from_gamma_library(m, log_gamma_image(kept_on_pole(m, x)));
    }),
    slopes([]<class R>(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>&) {
      return real::is_gamma_pole(x.ideal) ? Bound<R>::nan() : digamma(m, x);
    }));

const Registration kDigamma(
    elementwise({
        .name = "digamma",
        .aliases = {"psi"},
        .summary = "y = the derivative of lgamma at x; NaN or an infinity at 0, -1, -2 and so on",
        .notes = {{kInfinities | kHuge,
                   "digamma(x) is about log x, and a large negative number is a pole"},
                  {kTiny | kSubnormal, "near 0, digamma(x) is -1 / x"}},
        .thresholds = gamma_thresholds,
    }),
    values([](const auto& m, const auto& x) { return digamma(m, x); }),
    slopes([](const auto& m, const auto& x, const auto&) { return trigamma(m, x); }));

}  // namespace
}  // namespace kerf::unary
