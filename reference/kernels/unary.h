// What the functions of one element share. Each is a generic lambda, for any compute type.
#pragma once

#include "kernels/calls.h"

namespace reference::unary {

template <class T, auto function>
T in_compute_type(T x) {
  // Unoptimised, clang gives the lambdas of two files one symbol, unless they are copied.
  constexpr auto copy = function;
  return static_cast<T>(copy(x));
}

template <auto function>
KerfStatus forward(KerfCall* call) {
  return dispatch(call, map_elements<float, in_compute_type<float, function>>,
                  map_elements<double, in_compute_type<double, function>>);
}

// Slopes come from x, in the wide type: one taken from the rounded y loses the tails.
template <class Real>
KerfStatus chain_rule(KerfCall* call, Wide<Real> (*slope)(Wide<Real>)) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  for (size_t i = 0; i < x.size(); ++i) dx[i] = static_cast<Real>(dy[i] * slope(x[i]));
  return KERF_OK;
}

template <auto slope>
KerfStatus backward(KerfCall* call) {
  return call->inputs[0].dtype.bits == 64
             ? chain_rule<double>(call, in_compute_type<long double, slope>)
             : chain_rule<float>(call, in_compute_type<double, slope>);
}

template <auto function, auto slope>
KerfKernel offer_with_slope(const char* op) {
  return offer(op, "0:0", kFloats, forward<function>, backward<slope>);
}

}  // namespace reference::unary
