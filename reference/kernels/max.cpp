#include "kernels/max.h"

#include <algorithm>
#include <cmath>

#include "kernels/arrays.h"
#include "kernels/calls.h"

namespace reference {
namespace {

KerfStatus integer_max(KerfCall* call) {
  if (has_empty_rows(call->inputs[0])) return refuse(call, "an empty row has no maximum");
  return reduce_rows<int64_t, max_row<int64_t>>(call);
}

template <class Real>
void route_gradient(std::span<const Real> x, std::span<const Real> dy, std::span<Real> dx) {
  std::fill(dx.begin(), dx.end(), Real{0});
  dx[static_cast<size_t>(argmax_row(x))] = dy[0];
}

}  // namespace

template <class T>
T max_row(std::span<const T> x) {
  if constexpr (std::is_floating_point_v<T>) {
    // maxCoeff is undefined for both.
    if (x.empty()) return -kInfinity<T>;
    if (as_array(x).isNaN().any()) return kNaN<T>;
  }
  return as_array(x).maxCoeff();
}

template <class T>
int64_t argmax_row(std::span<const T> x) {
  const T largest = max_row(x);
  const auto wins = [largest](T value) { return value == largest || std::isnan(value); };
  return std::find_if(x.begin(), x.end(), wins) - x.begin();
}

template float max_row(std::span<const float>);
template double max_row(std::span<const double>);
template int64_t argmax_row(std::span<const float>);
template int64_t argmax_row(std::span<const double>);

bool has_empty_rows(const DLTensor& x) { return x.shape[0] > 0 && x.shape[1] == 0; }

KerfStatus max_forward(KerfCall* call) {
  return dispatch(call, reduce_rows<float, max_row<float>>, reduce_rows<double, max_row<double>>,
                  integer_max);
}

KerfStatus max_backward(KerfCall* call) {
  return dispatch(call, differentiate_rows<float, route_gradient>,
                  differentiate_rows<double, route_gradient>);
}

KerfStatus argmax_forward(KerfCall* call) {
  if (has_empty_rows(call->inputs[0])) return refuse(call, "an empty row has no maximum");
  return dispatch(call, reduce_rows<float, argmax_row<float>>,
                  reduce_rows<double, argmax_row<double>>,
                  reduce_rows<int64_t, argmax_row<int64_t>>);
}

const Offers kMaxOffers(Kind::correct,
                        {
                            offer("max", "1:0", kFloatsAndIntegers, max_forward, max_backward,
                                  "max.nan=propagate"),
                            offer("argmax", "1:0", kFloatsAndIntegers, argmax_forward, nullptr,
                                  "argmax.nan=first argmax.ties=first"),
                        });

}  // namespace reference
