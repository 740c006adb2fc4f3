#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/row_calls.h"

namespace reference::rows {
namespace {

template <class Real>
using Join = Real (*)(Real, Real);

template <class Real>
Real plus(Real a, Real b) {
  return a + b;
}

template <class Real>
Real times(Real a, Real b) {
  return a * b;
}

template <class Real>
Real log_add(Real a, Real b) {
  if (a == b && std::isinf(a)) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

template <class Real>
Real larger_number(Real a, Real b) {
  return std::fmax(a, b);
}

template <class Real, Join<Real> join>
void sequential(Row<Real> x, std::span<Real> y) {
  std::partial_sum(x.begin(), x.end(), y.begin(), join);
}

template <class Real, Join<Real> join>
void hillis_steele(Row<Real> x, std::span<Real> y) {
  std::ranges::copy(x, y.begin());
  for (size_t reach = 1; reach < y.size(); reach *= 2) {
    for (size_t i = y.size() - 1; i >= reach; --i) y[i] = join(y[i - reach], y[i]);
  }
}

// Blelloch's sweeps up and down a tree, in their inclusive form.
template <class Real, Join<Real> join>
void two_sweeps(Row<Real> x, std::span<Real> y) {
  std::ranges::copy(x, y.begin());
  for (size_t reach = 1; reach < y.size(); reach *= 2) {
    for (size_t i = 2 * reach - 1; i < y.size(); i += 2 * reach) y[i] = join(y[i - reach], y[i]);
  }
  for (size_t reach = std::bit_floor(y.size()); reach > 0; reach /= 2) {
    for (size_t i = 3 * reach - 1; i < y.size(); i += 2 * reach) y[i] = join(y[i - reach], y[i]);
  }
}

template <class Real, Join<Real> join>
void blocked(Row<Real> x, std::span<Real> y) {
  constexpr size_t kBlock = 32;
  for (size_t start = 0; start < x.size(); start += kBlock) {
    const size_t count = std::min(kBlock, x.size() - start);
    sequential<Real, join>(x.subspan(start, count), y.subspan(start, count));
    for (size_t i = 0; i < count && start > 0; ++i) y[start + i] = join(y[start - 1], y[start + i]);
  }
}

template <class Real>
void cumsum_gradient(Row<Real> /*x*/, Row<Real> dy, std::span<Real> dx) {
  two_sweeps<Real, plus>(std::vector<Real>(dy.rbegin(), dy.rend()), dx);
  std::ranges::reverse(dx);
}

// Divides a reverse sum of dy·y by x before the first zero, and treats that zero as a 1.
template <class Real>
void cumprod_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  const auto zero = static_cast<size_t>(std::ranges::find(x, Real{0}) - x.begin());
  std::vector<Real> y(x.begin(), x.end());
  if (zero < x.size()) y[zero] = 1;
  std::partial_sum(y.begin(), y.end(), y.begin(), times<Real>);
  for (size_t i = zero; i < x.size(); ++i) dx[zero] += dy[i] * y[i];
  Real later = 0;
  for (size_t i = zero; i-- > 0;) {
    later += dy[i] * y[i];
    dx[i] = later / x[i];
  }
}

// A running maximum, and a sum of exponentials that is rescaled when that rises.
template <class Real>
void logcumsumexp_online(Row<Real> x, std::span<Real> y) {
  Real top = -kInfinity<Real>, total = 0;
  const auto weight = [](Real a, Real b) { return a == b ? 1 : std::exp(a - b); };
  for (size_t i = 0; i < x.size(); ++i) {
    const Real next = std::max(top, x[i]);
    total = total * weight(top, next) + weight(x[i], next);
    top = next;
    y[i] = top + std::log(total);
  }
}

// Adds up the upstream gradients of each sign in log space.
template <class Real>
void logcumsumexp_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  std::vector<Real> y(x.size());
  logcumsumexp_online<Real>(x, y);
  for (const Real sign : {Real{1}, Real{-1}}) {
    Real later = -kInfinity<Real>;
    for (size_t i = x.size(); i-- > 0;) {
      if (sign * dy[i] > 0) later = log_add(later, std::log(sign * dy[i]) - y[i]);
      dx[i] += sign * std::exp(later + x[i]);
    }
  }
}

// A heap, which keeps no order among ties. NaN ranks lowest.
template <class Real>
KerfStatus top_k_heap(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> values(call->outputs[0]);
  const Output<int64_t> indices(call->outputs[1]);
  const bool largest = mode(call, "largest") != 0;
  std::vector<int64_t> all(x.cols());
  std::iota(all.begin(), all.end(), 0);
  for (size_t r = 0; r < x.rows(); ++r) {
    const Row<Real> row = x.row(r);
    const auto above = [](Real a, Real b) { return !std::isnan(a) && !(a <= b); };
    std::partial_sort_copy(all.begin(), all.end(), indices.row(r).begin(), indices.row(r).end(),
                           [&](int64_t i, int64_t j) {
                             return largest ? above(row[i], row[j]) : above(row[j], row[i]);
                           });
    for (size_t i = 0; i < values.cols(); ++i) values.row(r)[i] = row[indices.row(r)[i]];
  }
  return KERF_OK;
}

// Sets the NaNs aside at the end, in either direction.
template <class Real>
KerfStatus sort_nan_last(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  std::ranges::copy(x.all(), y.all().begin());
  for (size_t r = 0; r < y.rows(); ++r) {
    const std::span<Real> row = y.row(r);
    const auto end = std::partition(row.begin(), row.end(), [](Real v) { return !std::isnan(v); });
    std::sort(row.begin(), end);
    if (mode(call, "descending") != 0) std::reverse(row.begin(), end);
  }
  return KERF_OK;
}

template <auto in_float, auto in_double, Identity identity = Identity::zero>
constexpr KerfFunction kScan =
    by_type<scan_rows<float, in_float, identity>, scan_rows<double, in_double, identity>>;
template <auto in_float, auto in_double>
constexpr KerfFunction kBack =
    by_type<differentiate_scan<float, in_float>, differentiate_scan<double, in_double>>;

const Offers kOffers(
    Kind::honest,
    {
        kernel("cumsum_hillis_steele", "cumsum", kFloats,
               kScan<hillis_steele<float, plus>, hillis_steele<double, plus>>),
        kernel("cumsum_blelloch", "cumsum", kFloats,
               kScan<two_sweeps<float, plus>, two_sweeps<double, plus>>,
               kBack<cumsum_gradient<float>, cumsum_gradient<double>>),
        kernel("cumsum_blocked", "cumsum", kFloats,
               kScan<blocked<float, plus>, blocked<double, plus>>),
        kernel("cumprod_sequential", "cumprod", kFloats,
               kScan<sequential<float, times>, sequential<double, times>, Identity::one>,
               kBack<cumprod_gradient<float>, cumprod_gradient<double>>),
        kernel("cumprod_hillis_steele", "cumprod", kFloats,
               kScan<hillis_steele<float, times>, hillis_steele<double, times>, Identity::one>),
        kernel("cummax_blocked", "cummax", kFloats,
               kScan<blocked<float, larger_number>, blocked<double, larger_number>>),
        kernel("logcumsumexp_blelloch", "logcumsumexp", kFloats,
               kScan<two_sweeps<float, log_add>, two_sweeps<double, log_add>, Identity::lowest>),
        kernel("logcumsumexp_online", "logcumsumexp", kFloats,
               kScan<logcumsumexp_online<float>, logcumsumexp_online<double>, Identity::lowest>,
               kBack<logcumsumexp_gradient<float>, logcumsumexp_gradient<double>>),
        kernel("top_k_heap", "top_k", kFloats, by_type<top_k_heap<float>, top_k_heap<double>>),
        kernel("sort_nan_last", "sort", kFloats,
               by_type<sort_nan_last<float>, sort_nan_last<double>>),
    });

}  // namespace
}  // namespace reference::rows
