#include "kernels/sum.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/arrays.h"
#include "kernels/calls.h"

namespace reference {
namespace {

template <class T>
T sum_in_lanes(std::span<const T> x) {
  Lanes<T> partial = Lanes<T>::Zero();
  size_t i = 0;
  for (; i + kLanes <= x.size(); i += kLanes) partial += Eigen::Map<const Lanes<T>>(&x[i]);
  T total = partial.sum();
  for (; i < x.size(); ++i) total += x[i];
  return total;
}

// Unsigned, because signed overflow is undefined.
int64_t wrapping_sum(std::span<const int64_t> x) {
  uint64_t total = 0;
  for (const int64_t value : x) total += static_cast<uint64_t>(value);
  return static_cast<int64_t>(total);
}

template <class Real>
void broadcast_gradient(std::span<const Real> /*x*/, std::span<const Real> dy, std::span<Real> dx) {
  std::fill(dx.begin(), dx.end(), dy[0]);
}

}  // namespace

template <class Real>
Real sum_row(std::span<const Real> x) {
  const Real total = sum_in_lanes(x);
  if (std::isfinite(total)) return total;
  // A partial sum may have overflowed where the total does not.
  return static_cast<Real>(std::accumulate(x.begin(), x.end(), Wide<Real>{0}));
}

template float sum_row(std::span<const float>);
template double sum_row(std::span<const double>);

KerfStatus sum_forward(KerfCall* call) {
  return dispatch(call, reduce_rows<float, sum_row<float>>, reduce_rows<double, sum_row<double>>,
                  reduce_rows<int64_t, wrapping_sum>);
}

KerfStatus sum_backward(KerfCall* call) {
  return dispatch(call, differentiate_rows<float, broadcast_gradient>,
                  differentiate_rows<double, broadcast_gradient>);
}

const Offers kSumOffers(Kind::correct, {
                                           offer("sum", "1:0", kFloatsAndIntegers, sum_forward,
                                                 sum_backward, "sum.integers=wrap"),
                                       });

}  // namespace reference
