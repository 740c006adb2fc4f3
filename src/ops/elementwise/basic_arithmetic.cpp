#include "ops/elementwise/pointwise.h"

namespace kerf::pointwise {
namespace {

template <class R>
Bound<R> plus(const Element<R>& e, const Bound<R>& a, const Bound<R>& b) {
  if (!e.has_integers()) return e.m.add(a, b);
  return on_integers(e.m, a, b, std::plus<uint64_t>());
}

template <class R>
Bound<R> times(const Element<R>& e, const Bound<R>& a, const Bound<R>& b) {
  if (!e.has_integers()) return e.m.mul(a, b);
  return on_integers(e.m, a, b, std::multiplies<uint64_t>());
}

const Registration kAdd(binary({
                            .name = "add",
                            .aliases = {"AddV2", "plus"},
                            .summary = "y = a + b; integers wrap",
                            .dtypes = numeric_dtypes(),
                            .notes = {{kInfinities, "opposite infinities add up to NaN"}},
                        }),
                        values([]<class R>(const Element<R>& e) { return plus(e, e[0], e[1]); }),
                        gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
                          return {e.dy(), e.dy()};
                        }));

const Registration kSub(binary({
                            .name = "sub",
                            .aliases = {"subtract", "minus"},
                            .summary = "y = a - b; integers wrap",
                            .dtypes = numeric_dtypes(),
                            .notes = {{kInfinities, "an infinity minus itself is NaN"}},
                        }),
                        values([]<class R>(const Element<R>& e) {
                          if (!e.has_integers()) return e.m.sub(e[0], e[1]);
                          return on_integers(e.m, e[0], e[1], std::minus<uint64_t>());
                        }),
                        gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
                          return {e.dy(), -e.dy()};
                        }));

const Registration kMul(binary({
                            .name = "mul",
                            .aliases = {"multiply"},
                            .summary = "y = a * b; integers wrap",
                            .dtypes = numeric_dtypes(),
                            .notes = {{kInfinities, "0 times an infinity is NaN"}},
                        }),
                        values([]<class R>(const Element<R>& e) { return times(e, e[0], e[1]); }),
                        gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
                          return {e.m.mul(e.dy(), e[1]), e.m.mul(e.dy(), e[0])};
                        }));

// -dy · a / b², through the result or through the square.
template <class R>
Bound<R> divisor_gradient(const Element<R>& e) {
  const Arithmetic<R>& m = e.m;
  const Bound<R>&a = e[0], &b = e[1];
  const Bound<R> inverse = m.handed_on(m.div(point<R>(1), b));
  const Bound<R> db = -chain_product(m, e.dy(), e.y(), inverse);
  const Bound<R> square = m.exact_product(b, b);
  const bool excused = leaves_range(m, square) || leaves_range(m, m.mul(e.dy(), a)) ||
                       leaves_range(m, m.mul(e.dy(), m.div(point<R>(1), square)));
  return excused || !b.is_finite() ? Bound<R>::anything(db.ideal) : db;
}

const Registration kDiv(
    binary({
        .name = "div",
        .aliases = {"divide", "true_divide", "truediv", "RealDiv"},
        .summary = "y = a / b; the sign of a zero b counts",
        .notes = {{kInfinities, "a number over an infinity is 0, and inf / inf is NaN"},
                  {kSubnormal, "the quotient may fit although the reciprocal of b does not"}},
    }),
    values([]<class R>(const Element<R>& e) { return e.m.div(e[0], with_signed_zero(e[1])); }),
    gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
      const Bound<R> da = chain(e.m, e.dy(), e.m.div(point<R>(1), e[1]));
      return {da, divisor_gradient(e)};
    }));

// With one rounding, which the screen needs where the terms cancel.
template <class R>
R fused(const R& a, const R& b, const R& c) {
  if constexpr (std::is_same_v<R, long double>) return std::fma(a, b, c);
  return a * b + c;  // the product is exact
}

template <class R>
Bound<R> multiply_add(const Element<R>& e) {
  const Arithmetic<R>& m = e.m;
  const Bound<R>&a = e[0], &b = e[1], &c = e[2];
  const Bound<R> product = m.exact_product(a, b);
  Bound<R> y = m.rounded(point<R>(fused(a.ideal, b.ideal, c.ideal)));
  if (!a.is_point() || !b.is_point() || !c.is_point() || m.model.cancellation > 0)
    y = y.joined(m.rounded(m.add(product, c)));
  const bool rounds_product = e.all.choices.is("fma.product", "rounded") ||
                              m.step.format != m.working.format || leaves_range(m, product);
  return rounds_product ? y.joined(m.add(m.handed_on(m.rounded(product)), c)) : y;
}

const Registration kFma(
    elementwise({
        .name = "fma",
        .aliases = {"fused_multiply_add", "mul_add"},
        .summary = "y = a * b + c, rounded once; rounding the product too is a `conditioning` "
                   "warning; integers wrap",
        .dtypes = numeric_dtypes(),
        .inputs = {{"a", {"n"}}, {"b", {"n"}}, {"c", {"n"}}},
        .conventions = {{"fma.product",
                         {"exact", "rounded"},
                         1,
                         "whether the product may be rounded before it is added"}},
        .notes = {{kInfinities, "0 times an infinity is NaN, and so are opposite infinities"},
                  {kHuge, "the product cannot overflow on its own"}},
    }),
    values([]<class R>(const Element<R>& e) {
      return e.has_integers() ? plus(e, times(e, e[0], e[1]), e[2]) : multiply_add(e);
    }),
    gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
      return {e.m.mul(e.dy(), e[1]), e.m.mul(e.dy(), e[0]), e.dy()};
    }));

// From either end, or as a weighted mean.
template <class R>
Bound<R> interpolated(const Arithmetic<R>& m, const Bound<R>& a, const Bound<R>& b,
                      const Bound<R>& weight) {
  const auto product = [&](const Bound<R>& f, const Bound<R>& g) {
    return m.handed_on(m.mul(f, g));
  };
  const Bound<R> span = m.handed_on(m.sub(b, a));
  const Bound<R> rest = m.handed_on(m.sub(point<R>(1), weight));
  const Bound<R> from_a = m.add(a, product(weight, span));
  const Bound<R> from_b = m.sub(b, product(rest, span));
  const Bound<R> mean = m.add(product(rest, a), product(weight, b));
  Bound<R> y = weight.ideal < 0.5 ? from_a.joined(from_b) : from_b.joined(from_a);
  y = real::isnan(y.ideal) ? mean.joined(y) : y.joined(mean);
  // std::lerp gives an end itself, whatever the other one is.
  if (weight.contains(0)) y = y.joined(a);
  if (weight.contains(1)) y = y.joined(b);
  return y;
}

// dy · (p - q), which autograd multiplies out.
template <class R>
Bound<R> times_difference(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& p,
                          const Bound<R>& q) {
  return chain(m, dy, m.handed_on(m.sub(p, q)))
      .joined(m.sub(m.handed_on(m.mul(dy, p)), m.handed_on(m.mul(dy, q))));
}

const Registration kLerp(elementwise({
                             .name = "lerp",
                             .aliases = {"mix"},
                             .summary = "y = a + weight * (b - a)",
                             .inputs = {{"a", {"n"}}, {"b", {"n"}}, {"weight", {"n"}}},
                             .notes = {{kInfinities, "an infinite input gives NaN or the limit"}},
                             .thresholds = [](const FloatFormat&) { return std::vector{0.5, 1.0}; },
                         }),
                         values([]<class R>(const Element<R>& e) {
                           return interpolated(e.m, e[0], e[1], e[2]);
                         }),
                         gradients([]<class R>(const Element<R>& e) -> Gradients<R> {
                           return {times_difference(e.m, e.dy(), point<R>(1), e[2]),
                                   chain(e.m, e.dy(), e[2]),
                                   times_difference(e.m, e.dy(), e[1], e[0])};
                         }));

}  // namespace
}  // namespace kerf::pointwise
