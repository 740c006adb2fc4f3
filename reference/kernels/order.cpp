// The ops that sort their rows.
#include <cmath>
#include <numeric>
#include <string_view>

#include "kernels/row_calls.h"

namespace reference::rows {
namespace {

// NaN is the largest, and equal entries keep their order.
template <class T>
std::vector<size_t> order_of(Row<T> x, bool descending) {
  const auto less = [](T a, T b) { return !std::isnan(a) && !(a >= b); };
  std::vector<size_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t i, size_t j) {
    if (less(x[i], x[j])) return !descending;
    return less(x[j], x[i]) ? descending : i < j;
  });
  return order;
}

bool descends(const KerfCall* call) {
  return mode(call, "descending") != 0 || mode(call, "largest") != 0;
}

// Fills an output with as many ranks as it has room for.
template <class T>
KerfStatus write_values(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) {
    const std::vector<size_t> order = order_of(x.row(r), descends(call));
    for (size_t i = 0; i < y.cols(); ++i) y.row(r)[i] = x.row(r)[order[i]];
  }
  return KERF_OK;
}

template <class T>
KerfStatus write_positions(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<int64_t> y(call->outputs[call->num_outputs - 1]);
  for (size_t r = 0; r < x.rows(); ++r) {
    std::copy_n(order_of(x.row(r), descends(call)).begin(), y.cols(), y.row(r).begin());
  }
  return KERF_OK;
}

template <class T>
KerfStatus top_k(KerfCall* call) {
  write_values<T>(call);
  return write_positions<T>(call);
}

template <class Real>
void unsort(const KerfCall* call, Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  const std::vector<size_t> order = order_of(x, descends(call));
  for (size_t i = 0; i < x.size(); ++i) dx[order[i]] = i < dy.size() ? dy[i] : 0;
}

// The two entries that a quantile lies between, and the weight of the upper one.
struct Neighbours {
  size_t lower, upper;
  double weight;
};

template <class T>
Neighbours neighbours(const KerfCall* call, Row<T> x) {
  const KerfAttr* q = kerf_attr(call, "q");
  const std::string_view method = kerf_attr(call, q != nullptr ? "method" : "even")->text;
  double position = (q != nullptr ? q->real : 0.5) * static_cast<double>(x.size() - 1);
  if (method == "lower") position = std::floor(position);
  if (method == "higher") position = std::ceil(position);
  if (method == "nearest") position = std::rint(position);
  if (method == "midpoint") position = (std::floor(position) + std::ceil(position)) / 2;
  const std::vector<size_t> order = order_of(x, false);
  return {order[static_cast<size_t>(position)], order[static_cast<size_t>(std::ceil(position))],
          position - std::floor(position)};
}

// Integers give f64.
template <class T, class Result = std::conditional_t<std::is_integral_v<T>, double, T>>
Result quantile(const KerfCall* call, Row<T> x) {
  if (x.empty() || std::ranges::any_of(x, [](T value) { return std::isnan(value); }))
    return kNaN<Result>;
  const auto [lower, upper, weight] = neighbours(call, x);
  if (lower == upper) return static_cast<Result>(x[lower]);
  const Wide<T> share = weight;
  return static_cast<Result>((1 - share) * x[lower] + share * x[upper]);
}

template <class Real>
void quantile_gradient(const KerfCall* call, Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  const auto [lower, upper, weight] = neighbours(call, x);
  std::ranges::fill(dx, Real{0});
  dx[upper] = static_cast<Real>(dy[0] * weight);
  dx[lower] = static_cast<Real>(dy[0] * (1 - weight));
}

KerfStatus quantile_forward(KerfCall* call) {
  const KerfAttr* q = kerf_attr(call, "q");
  if (q != nullptr && !(q->real >= 0 && q->real <= 1)) return refuse(call, "q is not in [0, 1]");
  return dispatch(call, reduce_with<float, quantile<float>>, reduce_with<double, quantile<double>>,
                  reduce_with<int64_t, quantile<int64_t>>);
}

constexpr KerfFunction kQuantileBackward = by_type<differentiate_with<float, quantile_gradient>,
                                                   differentiate_with<double, quantile_gradient>>;
constexpr KerfFunction kUnsort =
    by_type<differentiate_with<float, unsort>, differentiate_with<double, unsort>>;

const Offers kOrderOffers(
    Kind::correct,
    {
        offer("sort", "1:1", kFloatsAndIntegers,
              by_type<write_values<float>, write_values<double>, write_values<int64_t>>, kUnsort,
              "sort.nan=largest"),
        offer("argsort", "1:1", kFloatsAndIntegers,
              by_type<write_positions<float>, write_positions<double>, write_positions<int64_t>>,
              nullptr, "sort.nan=largest"),
        offer("top_k", "1:11", kFloatsAndIntegers,
              by_type<top_k<float>, top_k<double>, top_k<int64_t>>, kUnsort,
              "sort.nan=largest argmax.ties=first"),
        offer("median", "1:0", kFloatsAndIntegers, quantile_forward, kQuantileBackward,
              "median.nan=propagate median.integers=widen"),
        offer("quantile", "1:0", kFloatsAndIntegers, quantile_forward, kQuantileBackward,
              "median.nan=propagate"),
    });

}  // namespace
}  // namespace reference::rows
