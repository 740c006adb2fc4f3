#include "numeric/ranking.h"
#include "ops/reductions/rows.h"

namespace kerf::rows {
namespace {

// What to give for a position between two ranks.
enum class Method : uint8_t { linear, lower, higher, midpoint, nearest };

struct Request {
  double q;
  Method method;
};

// The point `share` of the way from a rank to the next.
template <class R>
struct Stop {
  int64_t rank;
  R share;

  R weight_of(int64_t other) const {
    if (other == rank) return 1 - share;
    return other == rank + 1 ? share : R(0);
  }
};

template <class R>
Stop<R> stop_at(const R& position, Method method, bool half_up) {
  const auto rank = static_cast<int64_t>(real::floor(position));
  const R share = position - R(rank);
  if (share == 0 || method == Method::linear) return {rank, share};
  if (method == Method::midpoint) return {rank, 0.5};
  const bool nearer_up = share > 0.5 || (share == 0.5 && half_up);
  const bool up = method == Method::higher || (method == Method::nearest && nearer_up);
  return {up ? rank + 1 : rank, 0};
}

// Where q·(count - 1) leads, and the least and the most that a kernel's rounding of it leads to.
template <class R>
struct Stops {
  Stops(const Arithmetic<R>& m, const Request& request, int64_t count) {
    const auto last = static_cast<double>(count - 1);
    const double rounded = request.q * last;
    // q = 0.1 stands for a tenth, so a tenth of 10 is rank 1.
    const R position = 2 * rounded == std::floor(2 * rounded) ? R(rounded) : R(request.q) * last;
    const bool exact = m.step.format.round(rounded) == rounded &&
                       (rounded == 0 || m.step.format.round(last) == last) &&
                       kBrainFloat.round(request.q) == request.q;
    // q, the count and their product are rounded, and some kernels count ranks from 1.
    const R lost = exact ? R(0) : 4 * m.step.u * (position + 1);
    ideal = stop_at(position, request.method, std::fmod(rounded, 2) > 1);
    least = stop_at(real::max(position - lost, 0), request.method, false);
    most = stop_at(real::min(position + lost, last), request.method, true);
  }

  Stop<R> ideal, least, most;
};

template <class R>
Bound<R> interpolated(const Arithmetic<R>& m, const Bounds<R>& sorted, const Stop<R>& stop) {
  const Bound<R>& a = sorted[stop.rank];
  if (stop.share == 0) return a;
  const Bound<R>& b = sorted[stop.rank + 1];
  const R& t = stop.share;
  const auto part = [&](const Bound<R>& x, const R& weight) {
    return m.exact_product(x, Bound<R>::exact(weight));
  };
  if (!a.is_finite() || !b.is_finite()) return m.add(part(a, 1 - t), part(b, t));
  const R ideal = a.ideal * (1 - t) + b.ideal * t;
  // Taken from the largest number, the smaller one would vanish in the screen but not in MPFR.
  const R room = m.step.max - real::max(a.magnitude(), b.magnitude());
  if (m.model.overflow && real::min(a.magnitude(), b.magnitude()) > room)
    return Bound<R>::anything(ideal);
  // Covers a + t·(b - a), the same from b for t ≥ 1/2, (1 - t)·a + t·b and (a + b) / 2.
  const R size = a.magnitude() + t * b.magnitude();
  const R lost = 5 * m.step.u * size + (size > 0 ? 2 * underflow_error(m, m.step) : R(0)) +
                 m.cancellation_in(ideal, size);
  return {ideal, real::max(a.lo * (1 - t) + b.lo * t - lost, -m.storage.max),
          real::min(a.hi * (1 - t) + b.hi * t + lost, m.storage.max)};
}

// a + t·(b - a) forms the difference even where t is 0, and 0 times its overflow is NaN.
template <class R>
bool idle_difference_overflows(const Arithmetic<R>& m, const Bounds<R>& sorted, int64_t rank) {
  if (!m.model.overflow || rank + 1 >= std::ssize(sorted)) return false;
  const Bound<R>& a = sorted[rank];
  const Bound<R>& b = sorted[rank + 1];
  return a.is_finite() && b.is_finite() && b.hi - a.lo > m.step.max;
}

template <class R>
Bound<R> quantile(const Evaluation<R>& e, const Arithmetic<R>& m, const Request& request,
                  Line<R> x) {
  const int64_t nans = count_nans(x, true);
  if (!is_float(e.out[0].dtype) && x.size == 0) return Bound<R>::anything(0);
  if (nans == x.size || (nans > 0 && e.choices.is("median.nan", "propagate")))
    return Bound<R>::nan();
  const bool ignored = nans > 0 && e.choices.is("median.nan", "ignore");
  const Bounds<R> sorted = Ranking<R>(x, false, true).values;
  const Stops<R> stops(m, request, ignored ? x.size - nans : x.size);
  Bound<R> y = interpolated(m, sorted, stops.ideal);
  if (!is_float(e.out[0].dtype))
    return {real::floor(y.ideal), real::floor(y.ideal), real::ceil(y.ideal)};
  if (request.method == Method::linear && idle_difference_overflows(m, sorted, stops.ideal.rank))
    y = y.or_nan();
  // The result is monotonic in the position.
  return y.joined(interpolated(m, sorted, stops.least)).joined(interpolated(m, sorted, stops.most));
}

template <class R>
Bounds<R> quantile_gradient(const Arithmetic<R>& m, const Request& request, Line<R> x,
                            const Bound<R>& y, const Bound<R>& dy) {
  if (count_nans(x, false) > 0) return no_derivative(x);
  const Stops<R> stops(m, request, x.size);
  Bounds<R> by_rank(stops.most.rank + (stops.most.share > 0 ? 2 : 1));
  for (int64_t rank = stops.least.rank; rank < std::ssize(by_rank); ++rank) {
    Bound<R> weight = Bound<R>::exact(stops.ideal.weight_of(rank))
                          .joined(Bound<R>::exact(stops.least.weight_of(rank)))
                          .joined(Bound<R>::exact(stops.most.weight_of(rank)));
    if (rank > stops.least.rank && rank <= stops.most.rank) weight.hi = 1;
    // The lower neighbour may get dy - t·dy, whose error is that of dy.
    const R cancelled = rank == stops.ideal.rank ? stops.ideal.share : R(0);
    const R share = 3 * m.step.u + m.cancellation_error(cancelled, cancelled);
    by_rank[rank] = weight.is(1) ? dy
                                 : m.widened(m.exact_product(dy, weight), 0,
                                             share * dy.magnitude() + underflow_error(m, m.step));
    if (!y.is_finite()) by_rank[rank] = Bound<R>::anything(kNaN);
  }
  return Ranking<R>(x, false, true).unsorted(line_of(by_rank));
}

// `request_of` reads the attributes.
template <class Reader>
Registration order_statistic(Signature signature, Reader request_of) {
  signature.dtypes = numeric_dtypes();
  signature.selects = true;
  signature.conventions.push_back(
      {"median.nan",
       {"propagate", "ignore", "largest"},
       2,
       "whether a NaN makes the result NaN, is left out, or ranks above every number"});
  signature.notes = {
      {kNanClass, "with a NaN the result is NaN or that of the numbers, never a third value"},
      {kInfinities, "an infinity ranks like any number, and counts only where it has weight"},
      {kHuge, "the result lies between its two neighbours, however far apart they are"}};
  return {along_rows(std::move(signature)),
          [request_of]<class R>(Evaluation<R>& e) {
            const Arithmetic<R> m = composite(e.m);
            reduce(e, [&](Line<R> x) { return quantile(e, m, request_of(e), x); });
          },
          [request_of]<class R>(Evaluation<R>& e) {
            const Arithmetic<R> m = composite(e.m);
            differentiate(
                e, [&](const auto&... row) { return quantile_gradient(m, request_of(e), row...); });
            for (int64_t row = 0; row < e.in[0].rows() && e.in[0].cols() > 0; ++row) {
              conserve_gradient(e, row, {&e.out_grad[0][row], 1});
            }
          }};
}

const Registration kMedian = order_statistic(
    {
        .name = "median",
        .summary = "y = the middle entry of each sorted row; `even` says what two middles give",
        .attributes = {{.name = "even", .role = Role::mode, .names = {"mean", "lower", "higher"}}},
        .outputs = {{.name = "y",
                     .dims = {"rows"},
                     .widened_by = "median.integers",
                     .for_integers = DType::f64}},
        .conventions = {{"median.integers",
                         {"keep", "widen"},
                         2,
                         "whether the median of integers keeps their dtype, with a half rounded "
                         "either way, or comes as f64"}},
        .validity =
            [](const Case& c, const Choices&) {
              return optional_if_empty(c, "the median of nothing is NaN, or a refusal");
            },
    },
    [](const auto& e) {
      const int64_t even = e.in[1].integer(0);
      return Request{0.5, even == 0 ? Method::midpoint : static_cast<Method>(even)};
    });

const Registration kQuantile = order_statistic(
    {
        .name = "quantile",
        .summary = "y = the entry of rank q·(cols - 1) of each sorted row, found between two "
                   "ranks by `method`",
        .attributes = {{.name = "q",
                        .role = Role::option,
                        .values = {0.5, 0, 1, 0.25, 0.75, 0.1, 0.9, 0.99, 1.0 / 3}},
                       {.name = "method",
                        .role = Role::mode,
                        .names = {"linear", "lower", "higher", "midpoint", "nearest"}}},
        .outputs = {{.name = "y", .dims = {"rows"}, .for_integers = DType::f64}},
        .validity = [](const Case& c, const Choices&) -> Validity {
          const double q = c.operands[1].real(0);
          if (!(q >= 0 && q <= 1)) return {Demand::refuse, "bad-q", "q must lie in [0, 1]"};
          return optional_if_empty(c, "a quantile of nothing is NaN, or a refusal");
        },
    },
    [](const auto& e) {
      const auto q = static_cast<double>(e.in[1][0].ideal);
      return Request{q >= 0 && q <= 1 ? q : 0, static_cast<Method>(e.in[2].integer(0))};
    });

}  // namespace
}  // namespace kerf::rows
