#include <numbers>

#include "ops/elementwise/logistic.h"
#include "ops/elementwise/pointwise.h"
#include "ops/elementwise/unary.h"

namespace kerf::unary {
namespace {

// Less than π, so a narrower interval holds at most one extremum or pole.
constexpr double kNarrow = 3;

template <class R>
bool is_narrow(const Bound<R>& x) {
  return x.hi - x.lo < kNarrow;
}

// Everything up to ±top, and NaN if x reaches an infinity.
template <class R>
Bound<R> whole_period(const Bound<R>& x, const R& ideal, double top) {
  return x.lo < x.hi ? Bound<R>{ideal, -top, top, !x.is_finite()} : Bound<R>::nan();
}

// Beyond the first octant, a zero is a difference of terms of the size 1.
template <class R>
Bound<R> after_reduction(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& y) {
  return m.model.cancellation > 0 && x.magnitude() > 1 ? give_or_take(y, m.model.cancellation) : y;
}

// sin or cos, with the extremum that lies where the slope changes its sign.
template <class R>
Bound<R> wave(const Arithmetic<R>& m, const Bound<R>& x, OfReal<R> value, OfReal<R> slope) {
  if (x.only_nan()) return x;
  Bound<R> image = is_narrow(x) ? at_ends(x, value) : whole_period(x, value(x.ideal), 1);
  if (is_narrow(x) && x.lo < x.hi) {
    const R first = slope(x.lo), last = slope(x.hi);
    if (first > 0 && last < 0) image.hi = 1;
    if (first < 0 && last > 0) image.lo = -1;
  }
  return after_reduction(m, x, from_library(m, image, Tail::absolute));
}

template <class R>
Bound<R> sine(const Arithmetic<R>& m, const Bound<R>& x) {
  return wave<R>(
      m, x, [](const R& v) { return real::sin(v); }, [](const R& v) { return real::cos(v); });
}

template <class R>
Bound<R> cosine(const Arithmetic<R>& m, const Bound<R>& x) {
  return wave<R>(
      m, x, [](const R& v) { return real::cos(v); }, [](const R& v) { return -real::sin(v); });
}

template <class R>
Bound<R> tangent(const Arithmetic<R>& m, const Bound<R>& x) {
  if (x.only_nan()) return x;
  const bool has_pole =
      !is_narrow(x) || (x.lo < x.hi && (real::cos(x.lo) > 0) != (real::cos(x.hi) > 0));
  if (has_pole) return whole_period(x, real::tan(x.ideal), kInfinity);
  return after_reduction(m, x,
                         m.function(x, [](const R& v) { return real::tan(v); }, Tail::absolute));
}

template <class R>
Bound<R> hyperbolic_sine(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::sinh(v); }, Tail::absolute);
}

template <class R>
Bound<R> hyperbolic_cosine(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(size_of_value(x), [](const R& v) { return real::cosh(v); }, Tail::relative);
}

// As backward passes form it. That cancels near ±1, where the slopes are as ill-conditioned.
template <class R>
Bound<R> one_minus_square(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.sub(number(m, 1), squared(m, x));
}

template <class R>
Bound<R> one_plus_square(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.add(number(m, 1), squared(m, x));
}

// sin(πx), with the whole part of x taken away exactly.
template <class R>
R sine_of_turns(const R& x) {
  const R whole = real::rint(x), sine = real::sin(real::pi<R>() * (x - whole));
  return whole / 2 == real::floor(whole / 2) ? sine : -sine;
}

template <class R>
R exact_sinc(const R& x) {
  if (x == 0) return 1;
  return real::isinf(x) ? R(0) : sine_of_turns(x) / real::pi<R>() / x;
}

// |f| is at most 1 / (π|x|). An extremum between the ends passes them by at most |f″|·width²/8,
// and f″ = -π²f - 2f′/x is below both 3.3 and 6 / |x| in size.
template <class R>
Bound<R> sinc_image(const Bound<R>& x) {
  Bound<R> image = at_ends(x, exact_sinc<R>);
  if (x.lo >= x.hi) return image;
  const R nearest = size_of_value(x).lo, width = x.hi - x.lo;
  const R top = real::min(R(1), 1 / (real::pi<R>() * nearest));
  const R bulge = real::min(R(2), real::min(R(3.3), 6 / nearest) * width * width / 8);
  // An end may pass the top by a rounding of the real type.
  return image.joined({0, real::max(image.lo - bulge, -top), real::min(image.hi + bulge, top)});
}

// The two roundings of πx move the sine by 2u·π|x|, and so the result by 2u.
template <class R>
Bound<R> sinc(const Arithmetic<R>& m, const Bound<R>& x) {
  if (x.only_nan()) return x;
  const Bound<R> image = sinc_image(x);
  Bound<R> y = m.rounded(from_library(m, image, Tail::absolute), 4);
  if (m.step.format != m.working.format) y = give_or_take(y, 3 * m.step.u);
  // Beside a zero, the sine is a difference of two terms of the size πx, and πx divides them.
  if (m.model.cancellation > 0 && m.model.is_16_bit() && x.magnitude() > 0.5)
    y = give_or_take(y, m.model.cancellation);
  const bool is_lost = real::isinf(x.magnitude())
                           ? m.model.limit
                           : m.model.overflow && x.magnitude() * real::pi<R>() >= m.step.max;
  return is_lost ? y.or_nan() : y;
}

// (cos(πx) - y) / x, as backward passes have it. That cancels near 0.
template <class R>
Bound<R> sinc_slope(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& y) {
  if (x.is(0)) return number(m, 0);
  const Bound<R> angle = m.mul(m.constant(real::pi<R>()), x);
  const Bound<R> slope = m.div(m.sub(cosine(m, angle), give_or_take(y, 3 * m.step.u)), x);
  return pointwise::leaves_range(m, m.mul(angle, angle)) || pointwise::leaves_range(m, m.mul(x, x))
             ? Bound<R>::anything(slope.ideal)
             : slope;
}

Signature periodic(Signature signature) {
  signature.notes = {{kInfinities, "a periodic function has no limit, so an infinity gives NaN"},
                     {kHuge, "a large argument is exact, and has a result like any other"}};
  signature.thresholds = [](const FloatFormat& format) {
    // Octants, and multiples of π/2 that are large enough to strain a range reduction.
    std::vector<double> points = {std::sqrt(format.roundoff())};
    for (const double quarters : {0.5, 1.0, 2.0, 3.0, 4.0, 161.0, 0x1p13, 0x1p17, 0x1p31}) {
      points.push_back(quarters * std::numbers::pi / 2);
    }
    return points;
  };
  return elementwise(std::move(signature));
}

Signature hyperbolic(Signature signature) {
  signature.thresholds = [](const FloatFormat& format) {
    // Where the series ends after one term, where e^-x stops mattering, and where exp(2x) and
    // exp(x) overflow.
    const double overflow = std::log(format.max());
    return std::vector{std::sqrt(3 * format.roundoff()), std::log(4 / format.roundoff()) / 2,
                       overflow / 2, overflow};
  };
  return elementwise(std::move(signature));
}

Signature inverse(Signature signature) {
  signature.thresholds = [](const FloatFormat& format) {
    // The usual reductions, and where x² vanishes beside 1, swamps it, or overflows.
    const double small = std::sqrt(format.roundoff());
    return std::vector{0.5,       std::numbers::sqrt2 / 2, 1.0, 2.0, small,
                       1 / small, std::sqrt(format.max())};
  };
  return elementwise(std::move(signature));
}

const Registration kSin(periodic({.name = "sin", .summary = "y = the sine of x"}),
                        values([](const auto& m, const auto& x) { return sine(m, x); }),
                        slopes([](const auto& m, const auto& x, const auto&) {
                          return cosine(m, x);
                        }));

const Registration kCos(periodic({.name = "cos", .summary = "y = the cosine of x"}),
                        values([](const auto& m, const auto& x) { return cosine(m, x); }),
                        slopes([](const auto& m, const auto& x, const auto&) {
                          return -sine(m, x);
                        }));

const Registration kTan(periodic({.name = "tan", .summary = "y = the tangent of x"}),
                        values([](const auto& m, const auto& x) { return tangent(m, x); }),
                        slopes([](const auto& m, const auto&, const auto& y) {
                          return one_plus_square(m, y);
                        }));

const Registration kSinc(
    elementwise({
        .name = "sinc",
        .summary = "y = sin(pi * x) / (pi * x), or 1 at 0",
        .notes = {{kInfinities, "sinc tends to 0; NaN there is a `limit` warning"},
                  {kHuge, "sinc is 0 at every whole number but 0"},
                  {kTiny | kSubnormal, "near 0, sinc(x) is 1"}},
        .thresholds =
            [](const FloatFormat& format) { return std::vector{format.max() / std::numbers::pi}; },
    }),
    values([](const auto& m, const auto& x) { return sinc(m, x); }),
    slopes([](const auto& m, const auto& x, const auto& y) { return sinc_slope(m, x, y); }));

const Registration kAsin(inverse({
                             .name = "asin",
                             .aliases = {"arcsin"},
                             .summary = "y = the angle in [-pi/2, pi/2] whose sine is x",
                             .notes = {{kInfinities | kHuge, "asin is NaN outside [-1, 1]"},
                                       {kTiny | kSubnormal, "near 0, asin(x) is x"}},
                         }),
                         monotonic([](const auto& x) { return real::asin(x); }, Tail::absolute, -1,
                                   1),
                         slopes([](const auto& m, const auto& x, const auto&) {
                           return one_over(m, sqrt(m, one_minus_square(m, x)));
                         }));

const Registration kAcos(inverse({
                             .name = "acos",
                             .aliases = {"arccos"},
                             .summary = "y = the angle in [0, pi] whose cosine is x",
                             .notes = {{kInfinities | kHuge, "acos is NaN outside [-1, 1]"}},
                         }),
                         monotonic([](const auto& x) { return real::acos(x); }, Tail::absolute, -1,
                                   1),
                         slopes([](const auto& m, const auto& x, const auto&) {
                           return -one_over(m, sqrt(m, one_minus_square(m, x)));
                         }));

const Registration kAtan(inverse({
                             .name = "atan",
                             .aliases = {"arctan"},
                             .summary = "y = the angle in [-pi/2, pi/2] whose tangent is x",
                             .notes = {{kInfinities | kHuge, "atan tends to -pi/2 and pi/2"},
                                       {kTiny | kSubnormal, "near 0, atan(x) is x"}},
                         }),
                         monotonic([](const auto& x) { return real::atan(x); }, Tail::absolute),
                         slopes([](const auto& m, const auto& x, const auto&) {
                           return one_over(m, one_plus_square(m, x));
                         }));

const Registration kSinh(
    hyperbolic({
        .name = "sinh",
        .summary = "y = the hyperbolic sine of x, which is finite a little beyond where exp is",
        .notes = {{kInfinities | kHuge, "sinh tends to -inf and inf"},
                  {kTiny | kSubnormal, "near 0, sinh(x) is x"}},
    }),
    values([](const auto& m, const auto& x) { return hyperbolic_sine(m, x); }),
    slopes([](const auto& m, const auto& x, const auto&) { return hyperbolic_cosine(m, x); }));

const Registration kCosh(
    hyperbolic({
        .name = "cosh",
        .summary = "y = the hyperbolic cosine of x, which is finite a little beyond where exp is",
        .notes = {{kInfinities | kHuge, "cosh tends to inf on both sides"}},
    }),
    values([](const auto& m, const auto& x) { return hyperbolic_cosine(m, x); }),
    slopes([](const auto& m, const auto& x, const auto&) { return hyperbolic_sine(m, x); }));

const Registration kTanh(hyperbolic({
                             .name = "tanh",
                             .summary = "y = the hyperbolic tangent of x",
                             .notes = {{kInfinities | kHuge, "tanh tends to -1 and 1"},
                                       {kTiny | kSubnormal, "near 0, tanh(x) is x"}},
                         }),
                         values([](const auto& m, const auto& x) { return tanh(m, x); }),
                         slopes([](const auto& m, const auto& x, const auto& y) {
                           return with_ideal(one_minus_square(m, y),
                                             4 * pointwise::exact_sigmoid_slope(2 * x.ideal));
                         }));

// The slopes of asinh and acosh are also 1 / cosh(y) and 1 / sinh(y). Far from 0 these turn the
// result's absolute error into a relative one, which is a matter of conditioning.
template <class R>
Bound<R> or_from_result(const Arithmetic<R>& m, const Bound<R>& slope, const Bound<R>& y,
                        std::type_identity_t<OfBound<R>> inverse_slope) {
  if (!m.model.conditioning || !y.is_finite() || size_of_value(y).lo < 1) return slope;
  return slope.joined(one_over(m, inverse_slope(m, y)));
}

const Registration kAsinh(
    inverse({
        .name = "asinh",
        .aliases = {"arcsinh"},
        .summary = "y = the number whose hyperbolic sine is x",
        .notes = {{kInfinities | kHuge, "far from 0, asinh(x) is log(2|x|) with the sign of x"},
                  {kTiny | kSubnormal, "near 0, asinh(x) is x"}},
    }),
    monotonic([](const auto& x) { return real::asinh(x); }, Tail::absolute),
    slopes([](const auto& m, const auto& x, const auto& y) {
      return or_from_result(m, one_over(m, sqrt(m, one_plus_square(m, x))), y, hyperbolic_cosine);
    }));

const Registration kAcosh(
    inverse({
        .name = "acosh",
        .aliases = {"arccosh"},
        .summary = "y = the number from 0 up whose hyperbolic cosine is x",
        .notes = {{kInfinities | kHuge, "far from 0, acosh(x) is log(2x), or NaN below 1"}},
    }),
    monotonic([](const auto& x) { return real::acosh(x); }, Tail::absolute, 1),
    slopes([](const auto& m, const auto& x, const auto& y) {
      return or_from_result(m, one_over(m, sqrt(m, -one_minus_square(m, x))), y, hyperbolic_sine);
    }));

const Registration kAtanh(
    inverse({
        .name = "atanh",
        .aliases = {"arctanh"},
        .summary = "y = the number whose hyperbolic tangent is x; infinite at -1 and 1",
        .notes = {{kInfinities | kHuge, "atanh is NaN outside [-1, 1]"},
                  {kTiny | kSubnormal, "near 0, atanh(x) is x"}},
    }),
    monotonic([](const auto& x) { return real::atanh(x); }, Tail::absolute, -1, 1),
    slopes([](const auto& m, const auto& x, const auto&) {
      return one_over(m, one_minus_square(m, x));
    }));

}  // namespace
}  // namespace kerf::unary
