#include <cmath>

#include "kernels/max.h"
#include "kernels/row_calls.h"

namespace reference::rows {
namespace {

// The first NaN, or else the first of the smallest.
template <class T>
int64_t argmin(Row<T> x) {
  size_t best = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (std::isnan(x[i])) return static_cast<int64_t>(i);
    if (x[i] < x[best]) best = i;
  }
  return static_cast<int64_t>(best);
}

template <class T>
T min(Row<T> x) {
  return x[static_cast<size_t>(argmin(x))];
}

template <class Real>
void min_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  std::ranges::fill(dx, Real{0});
  dx[static_cast<size_t>(argmin(x))] = dy[0];
}

template <auto in_float, auto in_double, auto in_int64>
KerfStatus reduce_nonempty(KerfCall* call) {
  if (has_empty_rows(call->inputs[0])) return refuse(call, "an empty row has no minimum");
  return dispatch(call, reduce_rows<float, in_float>, reduce_rows<double, in_double>,
                  reduce_rows<int64_t, in_int64>);
}

const Offers kMinOffers(Kind::correct,
                        {
                            offer("min", "1:0", kFloatsAndIntegers,
                                  reduce_nonempty<min<float>, min<double>, min<int64_t>>,
                                  by_type<differentiate_rows<float, min_gradient>,
                                          differentiate_rows<double, min_gradient>>,
                                  "max.nan=propagate"),
                            offer("argmin", "1:0", kFloatsAndIntegers,
                                  reduce_nonempty<argmin<float>, argmin<double>, argmin<int64_t>>,
                                  nullptr, "argmax.nan=first argmax.ties=first"),
                        });

}  // namespace
}  // namespace reference::rows
