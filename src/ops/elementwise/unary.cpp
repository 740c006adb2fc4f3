#include <numbers>

#include "numeric/functions.h"
#include "ops/families.h"

namespace kerf {
namespace {

const Registration kExp(
    elementwise({
        .name = "exp",
        .formula = "y = e^x",
        .notes = {{kInfinities, "exp(-inf) is 0 and exp(inf) is inf"},
                  {kHuge, "results beyond the dtype's range become inf or 0"}},
        .thresholds =
            [](const FloatFormat& format) {
              std::vector<double> points = exp_thresholds(format);
              // Range reduction steps at half powers of two, and scales by a power that must fit.
              points.push_back(std::numbers::ln2 / 2);
              points.push_back((format.max_exponent + 0.5) * std::numbers::ln2);
              return points;
            },
    }),
    []<class R>(Evaluation<R>& e) { map_elements(e, [&](const auto& x) { return exp(e.m, x); }); },
    []<class R>(Evaluation<R>& e) { map_slopes(e, [](const auto&, const auto& y) { return y; }); });

const Registration kLog(
    elementwise({
        .name = "log",
        .aliases = {"ln"},
        .formula = "y = the natural logarithm of x",
        .notes = {{kInfinities, "log(inf) is inf, log(0) is -inf, and below 0 it is NaN"},
                  {kSubnormal, "a subnormal has a finite logarithm of its own"}},
        .thresholds =
            [](const FloatFormat&) {
              return std::vector{1.0, std::numbers::sqrt2, std::numbers::sqrt2 / 2};
            },
    }),
    []<class R>(Evaluation<R>& e) { map_elements(e, [&](const auto& x) { return log(e.m, x); }); },
    []<class R>(Evaluation<R>& e) {
      map_slopes(e, [&](const auto& x, const auto&) { return e.m.div(Bound<R>::exact(1), x); });
    });

const Registration kSqrt(
    elementwise({
        .name = "sqrt",
        .formula = "y = the square root of x",
        .notes = {{kInfinities, "sqrt(inf) is inf, and below 0 it is NaN"},
                  {kSubnormal, "the root of a subnormal is normal, or NaN below 0"}},
        .thresholds = [](const FloatFormat&) { return std::vector{1.0, 2.0, 4.0}; },
    }),
    []<class R>(Evaluation<R>& e) { map_elements(e, [&](const auto& x) { return sqrt(e.m, x); }); },
    []<class R>(Evaluation<R>& e) {
      map_slopes(e, [&](const auto&, const auto& y) { return e.m.div(Bound<R>::exact(0.5), y); });
    });

const Registration kTanh(
    elementwise({
        .name = "tanh",
        .formula = "y = the hyperbolic tangent of x",
        .notes = {{kInfinities | kHuge, "tanh tends to -1 and 1"},
                  {kTiny | kSubnormal, "near 0, tanh(x) is x"}},
        .thresholds =
            [](const FloatFormat& format) {
              // Where tanh rounds to x, where it rounds to 1, and where exp(2x) or exp(x)
              // overflows.
              return std::vector{std::sqrt(3 * format.roundoff()),
                                 std::log(4 / format.roundoff()) / 2, std::log(format.max()) / 2,
                                 std::log(format.max())};
            },
    }),
    []<class R>(Evaluation<R>& e) { map_elements(e, [&](const auto& x) { return tanh(e.m, x); }); },
    []<class R>(Evaluation<R>& e) {
      map_slopes(e, [&](const auto&, const auto& y) {
        return e.m.sub(Bound<R>::exact(1), e.m.mul(y, y));
      });
    });

}  // namespace
}  // namespace kerf
