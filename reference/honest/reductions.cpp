#include <array>
#include <cmath>
#include <numeric>

#include "kernels/row_calls.h"

namespace reference::rows {
namespace {

constexpr size_t kWidth = 8;

// One partial result for each lane, folded in halves at the end.
template <class Real, class Step, class Fold>
Real in_lanes(Row<Real> x, Real start, Step step, Fold fold) {
  std::array<Real, kWidth> lanes;
  lanes.fill(start);
  for (size_t i = 0; i < x.size(); ++i) lanes[i % kWidth] = step(lanes[i % kWidth], x[i]);
  for (size_t half = kWidth / 2; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) lanes[i] = fold(lanes[i], lanes[i + half]);
  }
  return lanes[0];
}

template <class Real>
Real sum_pairwise(Row<Real> x) {
  if (x.size() <= 4) return std::accumulate(x.begin(), x.end(), Real{0});
  return sum_pairwise(x.first(x.size() / 2)) + sum_pairwise(x.subspan(x.size() / 2));
}

template <class Real>
Real sum_compensated(Row<Real> x) {
  Real total = 0, lost = 0;
  for (const Real value : x) {
    const Real next = total + value;
    lost += std::abs(total) >= std::abs(value) ? (total - next) + value : (value - next) + total;
    total = next;
  }
  return std::isfinite(total) ? total + lost : total;
}

template <class Real>
Real mean_reciprocal(Row<Real> x) {
  return sum_pairwise(x) * (1 / static_cast<Real>(x.size()));
}

template <class Real>
void mean_reciprocal_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  std::ranges::fill(dx, dy[0] * (1 / static_cast<Real>(x.size())));
}

template <class Real>
Real mean_running(Row<Real> x) {
  Real mean = 0, count = 0;
  for (const Real value : x) mean += (value - mean) / ++count;
  return std::isfinite(mean) && count > 0 ? mean : mean_reciprocal(x);
}

// Welford's update, in the form that merges two partial results.
template <class Real>
struct Moments {
  Real count = 0, mean = 0, squares = 0;

  void merge(const Moments& other) {
    if (other.count == 0) return;
    const Real distance = other.mean - mean, share = other.count / (count + other.count);
    mean += distance * share;
    squares += other.squares + distance * (distance * share * count);
    count += other.count;
  }
};

template <class Real>
Real over_freedom(const KerfCall* call, Real squares, size_t count) {
  const Real freedom = static_cast<Real>(count) - static_cast<Real>(mode(call, "correction"));
  return squares / std::max(freedom, Real{0});
}

template <class Real>
Real var_welford(const KerfCall* call, Row<Real> x) {
  Real mean = 0, squares = 0, count = 0;
  for (const Real value : x) {
    const Real distance = value - mean;
    mean += distance / ++count;
    squares = std::fma(distance, value - mean, squares);
  }
  return over_freedom(call, squares, x.size());
}

template <class Real>
Real std_merged_lanes(const KerfCall* call, Row<Real> x) {
  std::array<Moments<Real>, kWidth> lanes;
  for (size_t i = 0; i < x.size(); ++i) lanes[i % kWidth].merge({1, x[i], 0});
  for (size_t i = 1; i < kWidth; ++i) lanes[0].merge(lanes[i]);
  return std::sqrt(over_freedom(call, lanes[0].squares, x.size()));
}

template <class Real>
Real std_two_pass(const KerfCall* call, Row<Real> x) {
  const Real mean = mean_reciprocal(x);
  const auto add_square = [mean](Real total, Real v) { return total + (v - mean) * (v - mean); };
  return std::sqrt(over_freedom(call, in_lanes(x, Real{0}, add_square, std::plus()), x.size()));
}

// As autograd has it: the gradient also flows back through the mean.
template <class Real>
void std_two_pass_gradient(const KerfCall* call, Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  const Real mean = mean_reciprocal(x);
  const Real scale = over_freedom(call, dy[0] / (2 * std_two_pass(call, x)), x.size());
  for (size_t i = 0; i < x.size(); ++i) dx[i] = scale * 2 * (x[i] - mean);
  const Real through_mean = mean_reciprocal<Real>(dx);
  for (Real& slope : dx) slope -= through_mean;
}

template <class Real>
Real l1_norm_lanes(Row<Real> x) {
  const auto add_size = [](Real total, Real value) { return total + std::abs(value); };
  return in_lanes(x, Real{0}, add_size, std::plus());
}

template <class Real>
Real l2_norm_fma(Row<Real> x) {
  const auto add_square = [](Real total, Real value) { return std::fma(value, value, total); };
  return std::sqrt(in_lanes(x, Real{0}, add_square, std::plus()));
}

template <class Real>
void l2_norm_fma_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  const Real norm = l2_norm_fma(x);
  for (size_t i = 0; i < x.size(); ++i) dx[i] = norm == 0 ? 0 : x[i] * (dy[0] / norm);
}

// Keeps the squares relative to the largest entry so far.
template <class Real>
Real l2_norm_running_scale(Row<Real> x) {
  Real scale = 0, squares = 1;
  for (const Real value : x) {
    const Real size = std::abs(value);
    if (size > scale) {
      squares = 1 + squares * (scale / size) * (scale / size);
      scale = size;
    } else {
      squares += size == scale ? 1 : (size / scale) * (size / scale);
    }
  }
  return scale * std::sqrt(squares);
}

template <class Real>
Real l2_norm_hypot(Row<Real> x) {
  return std::accumulate(x.begin(), x.end(), Real{0},
                         [](Real a, Real b) { return std::hypot(a, b); });
}

template <class Real>
Real prod_lanes(Row<Real> x) {
  return in_lanes(x, Real{1}, std::multiplies(), std::multiplies());
}

// Divides each entry out of the product, and multiplies the others afresh only at a zero.
template <class Real>
void prod_lanes_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  const Real product = prod_lanes(x);
  for (size_t i = 0; i < x.size(); ++i) dx[i] = x[i] == 0 ? 0 : dy[0] * (product / x[i]);
  const auto zero = static_cast<size_t>(std::ranges::find(x, Real{0}) - x.begin());
  if (zero < x.size())
    dx[zero] = prod_lanes(x.first(zero)) * prod_lanes(x.subspan(zero + 1)) * dy[0];
}

template <class Real>
Real min_fmin(Row<Real> x) {
  const auto smaller = [](Real a, Real b) { return std::fmin(a, b); };
  return in_lanes(x, kInfinity<Real>, smaller, smaller);
}

// Selects among the numbers, and interpolates from the lower neighbour.
template <class Real>
Real quantile_select(const KerfCall* call, Row<Real> x) {
  std::vector<Real> numbers(x.begin(), x.end());
  std::erase_if(numbers, [](Real value) { return std::isnan(value); });
  if (numbers.empty()) return kNaN<Real>;
  const KerfAttr* q = kerf_attr(call, "q");
  const Real position =
      static_cast<Real>(q == nullptr ? 0.5 : q->real) * static_cast<Real>(numbers.size() - 1);
  const auto lower = numbers.begin() + static_cast<ptrdiff_t>(position);
  std::nth_element(numbers.begin(), lower, numbers.end());
  const Real share = position - std::floor(position);
  if (share == 0) return *lower;
  const Real upper = *std::min_element(lower + 1, numbers.end());
  return std::isinf(*lower) ? *lower + upper : *lower + share * (upper - *lower);
}

KerfKernel selecting(const char* name, const char* op, const char* fixed) {
  KerfKernel made = kernel(name, op, kFloats,
                           by_type<reduce_with<float, quantile_select<float>>,
                                   reduce_with<double, quantile_select<double>>>);
  made.flags = KERF_VALID_INPUTS_ONLY;
  made.fixed_attrs = fixed;
  return made;
}

template <auto in_float, auto in_double>
constexpr KerfFunction kPlain =
    by_type<reduce_rows<float, in_float>, reduce_rows<double, in_double>>;
template <auto in_float, auto in_double>
constexpr KerfFunction kWith =
    by_type<reduce_with<float, in_float>, reduce_with<double, in_double>>;

const Offers kOffers(
    Kind::honest,
    {
        kernel("sum_pairwise", "sum", kFloats, kPlain<sum_pairwise<float>, sum_pairwise<double>>),
        kernel("sum_compensated", "sum", kFloats,
               kPlain<sum_compensated<float>, sum_compensated<double>>),
        kernel("mean_reciprocal", "mean", kFloats,
               kPlain<mean_reciprocal<float>, mean_reciprocal<double>>,
               by_type<differentiate_rows<float, mean_reciprocal_gradient>,
                       differentiate_rows<double, mean_reciprocal_gradient>>),
        kernel("mean_running", "mean", kFloats, kPlain<mean_running<float>, mean_running<double>>),
        kernel("var_welford", "var", kFloats, kWith<var_welford<float>, var_welford<double>>),
        kernel("std_merged_lanes", "std", kFloats,
               kWith<std_merged_lanes<float>, std_merged_lanes<double>>),
        kernel("std_two_pass", "std", kFloats, kWith<std_two_pass<float>, std_two_pass<double>>,
               by_type<differentiate_with<float, std_two_pass_gradient>,
                       differentiate_with<double, std_two_pass_gradient>>),
        kernel("l1_norm_lanes", "l1_norm", kFloats,
               kPlain<l1_norm_lanes<float>, l1_norm_lanes<double>>),
        kernel("l2_norm_fma", "l2_norm", kFloats, kPlain<l2_norm_fma<float>, l2_norm_fma<double>>,
               by_type<differentiate_rows<float, l2_norm_fma_gradient>,
                       differentiate_rows<double, l2_norm_fma_gradient>>),
        kernel("l2_norm_running_scale", "l2_norm", kFloats,
               kPlain<l2_norm_running_scale<float>, l2_norm_running_scale<double>>),
        kernel("l2_norm_hypot", "l2_norm", kFloats,
               kPlain<l2_norm_hypot<float>, l2_norm_hypot<double>>),
        kernel("prod_lanes", "prod", kFloats, kPlain<prod_lanes<float>, prod_lanes<double>>,
               by_type<differentiate_rows<float, prod_lanes_gradient>,
                       differentiate_rows<double, prod_lanes_gradient>>),
        kernel("min_fmin", "min", kFloats, kPlain<min_fmin<float>, min_fmin<double>>),
        selecting("median_select", "median", "even"),
        selecting("quantile_select", "quantile", "method"),
    });

}  // namespace
}  // namespace reference::rows
