#include "kernels/calls.h"
#include "kernels/wide_sums.h"

namespace reference {
namespace {

// Two elements of x, and the element of the tables that turns them.
struct Turn {
  int64_t first, second, angle;
};

std::vector<Turn> turns_of(const KerfCall* call) {
  const bool interleaved = kerf_attr(call, "interleaved")->integer != 0;
  const int64_t half = call->inputs[1].shape[1];
  const int64_t angles = kerf_num_elements(&call->inputs[1]);
  std::vector<Turn> turns;
  for (int64_t pair = 0; pair < kerf_num_elements(&call->inputs[0]) / 2; ++pair) {
    const int64_t first = interleaved ? 2 * pair : (2 * pair) - (pair % half);
    turns.push_back({first, first + (interleaved ? 1 : half), pair % angles});
  }
  return turns;
}

template <class Real>
KerfStatus rope_forward(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> cos(call->inputs[1]);
  const Input<Real> sin(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  for (const auto [first, second, angle] : turns_of(call)) {
    const Wide<Real> a = x[first], b = x[second];
    y[first] = static_cast<Real>((a * cos[angle]) - (b * sin[angle]));
    y[second] = static_cast<Real>((a * sin[angle]) + (b * cos[angle]));
  }
  return KERF_OK;
}

template <class Real>
KerfStatus rope_backward(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> cos(call->inputs[1]);
  const Input<Real> sin(call->inputs[2]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  WideSums<Real> dcos(call->input_grads[1]);
  WideSums<Real> dsin(call->input_grads[2]);
  for (const auto [first, second, angle] : turns_of(call)) {
    const Wide<Real> a = dy[first], b = dy[second];
    dx[first] = static_cast<Real>((a * cos[angle]) + (b * sin[angle]));
    dx[second] = static_cast<Real>((b * cos[angle]) - (a * sin[angle]));
    dcos[angle] += (a * x[first]) + (b * x[second]);
    dsin[angle] += (b * x[first]) - (a * x[second]);
  }
  return KERF_OK;
}

const Offers kRopeOffers(Kind::correct,
                         {offer(
                             "rope", "2--:2", kFloats,
                             [](KerfCall* call) {
                               return dispatch(call, rope_forward<float>, rope_forward<double>);
                             },
                             [](KerfCall* call) {
                               return dispatch(call, rope_backward<float>, rope_backward<double>);
                             })});

}  // namespace
}  // namespace reference
