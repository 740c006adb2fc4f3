#include <utility>

#include "kernels/indexing.h"

namespace reference {
namespace {

template <class T>
KerfStatus gather(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  for_each_route(call, [&](size_t i, size_t place) { y[i] = x[place]; });
  return KERF_OK;
}

template <class Real>
KerfStatus add_up_gradients(KerfCall* call) {
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  std::vector<Wide<Real>> totals(dx.size());
  for_each_route(call, [&](size_t i, size_t place) { totals[place] += dy[i]; });
  for (size_t i = 0; i < dx.size(); ++i) dx[i] = static_cast<Real>(totals[i]);
  return KERF_OK;
}

KerfStatus gather_forward(KerfCall* call) {
  return dispatch_checked(call, call->inputs[0], gather<float>, gather<double>, gather<int64_t>);
}

KerfStatus gather_backward(KerfCall* call) {
  return dispatch(call, add_up_gradients<float>, add_up_gradients<double>);
}

template <class T>
KerfStatus one_hot(KerfCall* call, T on, T off) {
  const auto indices = elements<const int64_t>(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  for (size_t i = 0; i < y.rows(); ++i) {
    for (size_t j = 0; j < y.cols(); ++j) y.row(i)[j] = std::cmp_equal(indices[i], j) ? on : off;
  }
  return KERF_OK;
}

KerfStatus one_hot_forward(KerfCall* call) {
  const DLDataType dtype = call->outputs[0].dtype;
  const KerfAttr* on = kerf_attr(call, "on_value");
  const KerfAttr* off = kerf_attr(call, "off_value");
  if (dtype.code == kDLInt || dtype.code == kDLUInt)
    return one_hot(call, on->integer, off->integer);
  if (dtype.bits == 64) return one_hot(call, on->real, off->real);
  return one_hot(call, static_cast<float>(on->real), static_cast<float>(off->real));
}

const Offers kGatherOffers(Kind::correct,
                           {
                               offer("gather", "-0:1", kFloatsAndIntegers, gather_forward,
                                     gather_backward),
                               offer("one_hot", "0:1", kFloatsAndIntegers, one_hot_forward, nullptr,
                                     "indices.out_of_range=skip"),
                           });

}  // namespace
}  // namespace reference
