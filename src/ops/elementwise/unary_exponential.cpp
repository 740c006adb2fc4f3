#include <numbers>

#include "ops/elementwise/clamping.h"
#include "ops/elementwise/unary.h"
#include "ops/extension.h"
#include "ops/thresholds.h"

namespace kerf::unary {
namespace {

// Range reduction steps at half powers of two, and scales by a power that must fit.
std::vector<double> natural_thresholds(const FloatFormat& format) {
  return {std::numbers::ln2 / 2, (format.max_exponent + 0.5) * std::numbers::ln2};
}

auto exponential_thresholds(double base) {
  return [base](const FloatFormat& format) {
    std::vector<double> points = natural_thresholds(format);
    for (double& point : points) point /= std::log(base);
    return points;
  };
}

std::vector<double> log_thresholds(const FloatFormat& /*format*/) {
  return {std::numbers::sqrt2, std::numbers::sqrt2 / 2};
}

// Near 1 a logarithm is x - 1, so a magnitude of 1 goes into it however small it is.
Oracle logarithm(Oracle function) {
  return [function = std::move(function)]<class R>(Evaluation<R>& e) {
    function(e);
    for (Bound<R>& y : e.out[0].values) y = give_or_take(y, e.m.model.cancellation);
  };
}

template <class R>
Bound<R> exponential_slope(const Arithmetic<R>& m, const Bound<R>& y, double base) {
  return m.mul(y, m.constant(real::log(R(base))));
}

// 1 / (x · ln base), with the constant applied before or after the division.
template <class R>
Bound<R> log_slope(const Arithmetic<R>& m, const Bound<R>& x, double base) {
  const R factor = real::log(R(base));
  return one_over(m, m.mul(x, m.constant(factor)))
      .joined(m.mul(one_over(m, x), m.constant(1 / factor)));
}

// The quotient that leads to a logit beyond ±1 adds three roundings to its logarithm. Nearer to 0
// the same quotient is accurate only absolutely.
template <class R>
Bound<R> logit(const Arithmetic<R>& m, const Bound<R>& given) {
  const OfReal<R> exactly = [](const R& p) -> R {
    if (p > 0.25 && p < 0.75) return 2 * real::atanh(2 * p - 1);
    return real::log(p) - real::log1p(-p);
  };
  const Bound<R> x = on_domain(m, given, 0, 1);
  Bound<R> y = m.rounded(m.function(x, exactly, Tail::absolute), 3);
  // Its terms, log x and log(1 - x), are never less than 1 together.
  if (m.model.cancellation > 0) return give_or_take(y, m.model.cancellation);
  if (!m.model.tail && m.step.format == m.working.format) return y;
  return y.joined(log(m, m.div(x, m.sub(number(m, 1), x))));
}

template <class R>
Bound<R> logit_slope(const Arithmetic<R>& m, const Bound<R>& x) {
  return one_over(m, m.mul(x, m.sub(number(m, 1), x)));
}

const Registration kExp(elementwise({
                            .name = "exp",
                            .summary = "y = e^x",
                            .notes = {{kInfinities, "exp(-inf) is 0 and exp(inf) is inf"},
                                      {kHuge, "results beyond the dtype's range become inf or 0"}},
                            .thresholds = natural_thresholds,
                        }),
                        values([](const auto& m, const auto& x) { return exp(m, x); }),
                        slopes([](const auto&, const auto&, const auto& y) { return y; }));

const Registration kExp2(elementwise({
                             .name = "exp2",
                             .summary = "y = 2^x",
                             .notes = {{kInfinities, "exp2(-inf) is 0 and exp2(inf) is inf"},
                                       {kHuge, "results beyond the dtype's range become inf or 0"}},
                             .thresholds = exponential_thresholds(2),
                         }),
                         monotonic([](const auto& x) { return real::exp2(x); }, Tail::absolute),
                         slopes([](const auto& m, const auto&, const auto& y) {
                           return exponential_slope(m, y, 2);
                         }));

const Registration kExp10(
    elementwise({
        .name = "exp10",
        .summary = "y = 10^x",
        .notes = {{kInfinities, "exp10(-inf) is 0 and exp10(inf) is inf"},
                  {kHuge, "results beyond the dtype's range become inf or 0"}},
        .thresholds = exponential_thresholds(10),
    }),
    monotonic([]<class R>(const R& x) { return real::pow(R(10), x); }, Tail::absolute),
    slopes([](const auto& m, const auto&, const auto& y) { return exponential_slope(m, y, 10); }));

const Registration kExpm1(elementwise({
                              .name = "expm1",
                              .summary = "y = e^x - 1, without cancellation near 0",
                              .notes = {{kInfinities | kHuge, "expm1 tends to -1 and inf"},
                                        {kTiny | kSubnormal, "near 0, expm1(x) is x"}},
                              .thresholds = natural_thresholds,
                          }),
                          values([](const auto& m, const auto& x) { return expm1(m, x); }),
                          slopes([](const auto& m, const auto& x, const auto& y) {
                            return with_ideal(m.add(y, number(m, 1)), real::exp(x.ideal));
                          }));

const Registration kLog(
    elementwise({
        .name = "log",
        .aliases = {"ln"},
        .summary = "y = the natural logarithm of x",
        .notes = {{kInfinities, "log(inf) is inf, log(0) is -inf, and below 0 it is NaN"},
                  {kSubnormal, "a subnormal has a finite logarithm of its own"}},
        .thresholds = log_thresholds,
    }),
    logarithm(values([](const auto& m, const auto& x) { return log(m, x); })),
    slopes([](const auto& m, const auto& x, const auto&) { return one_over(m, x); }));

const Registration kLog2(
    elementwise({
        .name = "log2",
        .summary = "y = the logarithm of x to the base 2",
        .notes = {{kInfinities, "log2(inf) is inf, log2(0) is -inf, and below 0 it is NaN"},
                  {kSubnormal, "a subnormal has a finite logarithm of its own"}},
        .thresholds = log_thresholds,
    }),
    logarithm(monotonic([](const auto& x) { return real::log2(x); }, Tail::absolute, 0)),
    slopes([](const auto& m, const auto& x, const auto&) { return log_slope(m, x, 2); }));

const Registration kLog10(
    elementwise({
        .name = "log10",
        .summary = "y = the logarithm of x to the base 10",
        .notes = {{kInfinities, "log10(inf) is inf, log10(0) is -inf, and below 0 it is NaN"},
                  {kSubnormal, "a subnormal has a finite logarithm of its own"}},
        .thresholds = log_thresholds,
    }),
    logarithm(monotonic([](const auto& x) { return real::log10(x); }, Tail::absolute, 0)),
    slopes([](const auto& m, const auto& x, const auto&) { return log_slope(m, x, 10); }));

const Registration kLog1p(
    elementwise({
        .name = "log1p",
        .summary = "y = log(1 + x), without cancellation near 0; -inf at -1, and NaN below",
        .notes = {{kInfinities | kHuge, "far from 0, log1p(x) is log(x), or NaN below -1"},
                  {kTiny | kSubnormal, "near 0, log1p(x) is x"}},
        .thresholds =
            [](const FloatFormat& format) {
              return std::vector{std::numbers::sqrt2 - 1, 1 - std::numbers::sqrt2 / 2,
                                 std::sqrt(format.roundoff())};
            },
    }),
    monotonic([](const auto& x) { return real::log1p(x); }, Tail::absolute, -1),
    slopes([](const auto& m, const auto& x, const auto&) {
      return one_over(m, m.add(number(m, 1), x));
    }));

const Registration kLogit(
    elementwise({
        .name = "logit",
        .summary = "y = log(x / (1 - x)); -inf at 0, inf at 1, and NaN outside them",
        .notes = {{kTiny | kSubnormal, "near 0, logit(x) is log(x)"},
                  {kInfinities | kHuge, "logit is NaN outside [0, 1]"}},
        .thresholds = [](const FloatFormat&) { return std::vector{0.25, 0.75}; },
    }),
    values([](const auto& m, const auto& x) { return logit(m, x); }),
    slopes([]<class R>(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>&) {
      return logit_slope(m, x);
    }));

// eps and 1 - eps, as a kernel may hold them.
template <class R>
std::pair<Bound<R>, Bound<R>> logit_limits(const pointwise::Element<R>& e) {
  const Bound<R> low = e.attribute(1), one = number(e.m, 1);
  return {low, pointwise::smaller(e.m.sub(one, low), one)};
}

const Extension kLogitEps({
    .name = "eps",
    .summary = "x is first clamped to [eps, 1 - eps]",
    .fits = pointwise::is_one_of({"logit"}),
    .apply =
        [](Op& op, const Op&) {
          using pointwise::Element;
          op.attributes = {
              {.name = "eps", .role = Role::option, .values = {1e-6, 1e-3, 0.2, 0.25}}};
          op.notes = {{kNanClass, "the clamp keeps a NaN"},
                      {kInfinities | kHuge, "outside its limits, x counts as the nearer one"}};
          op.validity = [](const Case& c, const Choices&) -> Validity {
            if (c.operands[1].real(0) >= 0 && c.operands[1].real(0) < 0.5) return {};
            return {Demand::nothing, "bad-eps", "eps is not in [0, 0.5)"};
          };
          op.forward = pointwise::values([]<class R>(const Element<R>& e) {
            const auto [low, high] = logit_limits(e);
            return logit(e.m, pointwise::smaller(pointwise::larger(e[0], low), high));
          });
          op.backward = pointwise::gradients([]<class R>(const Element<R>& e) {
            const auto [low, high] = logit_limits(e);
            const Bound<R> inside = steps::Chain()(e.m, e.dy(), logit_slope(e.m, e[0]), e.y());
            return pointwise::Gradients<R>{
                pointwise::between(e[0], e.m.stored(low), e.m.stored(high), inside)};
          });
          add_derived_thresholds(op);
        },
});

}  // namespace
}  // namespace kerf::unary
