// Turns functions of an element or a row into kernels, and picks a kernel's compute type.
#pragma once

#include "kernels/offers.h"
#include "kernels/tensors.h"

namespace reference {

inline constexpr const char* kFloats = "f16,bf16,f32,f64";
inline constexpr const char* kFloatsAndIntegers = "f16,bf16,f32,f64,i8,u8,i32,i64";

inline KerfStatus refuse(KerfCall* call, const char* reason) {
  call->message = reason;
  return KERF_REFUSED;
}

// Runs the version for the compute type of the first input.
inline KerfStatus dispatch(KerfCall* call, KerfFunction in_float, KerfFunction in_double,
                           KerfFunction in_int64 = nullptr) {
  const DLDataType dtype = call->inputs[0].dtype;
  if (dtype.code == kDLInt || dtype.code == kDLUInt) {
    return in_int64 != nullptr ? in_int64(call) : KERF_UNSUPPORTED;
  }
  return dtype.bits == 64 ? in_double(call) : in_float(call);
}

template <class T, T (*function)(T)>
KerfStatus map_elements(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  for (size_t i = 0; i < x.size(); ++i) y[i] = function(x[i]);
  return KERF_OK;
}

template <class T, void (*function)(std::span<const T>, std::span<T>)>
KerfStatus map_vector(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  function(x.all(), y.all());
  return KERF_OK;
}

// `function` never sees an empty row.
template <class T, void (*function)(std::span<const T>, std::span<T>)>
KerfStatus map_rows(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  if (x.cols() == 0) return KERF_OK;
  for (size_t r = 0; r < x.rows(); ++r) function(x.row(r), y.row(r));
  return KERF_OK;
}

template <class T, auto function>
KerfStatus reduce_rows(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<decltype(function(x.all()))> y(call->outputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) y[r] = function(x.row(r));
  return KERF_OK;
}

// The backward pass of either kind of row op. `function` takes a non-empty row of x, that row's
// upstream gradient (one element for a reduction), and the row of dx to fill.
template <class T, void (*function)(std::span<const T>, std::span<const T>, std::span<T>)>
KerfStatus differentiate_rows(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Input<T> dy(call->output_grads[0]);
  const Output<T> dx(call->input_grads[0]);
  if (x.cols() == 0) return KERF_OK;
  for (size_t r = 0; r < x.rows(); ++r) function(x.row(r), dy.row(r), dx.row(r));
  return KERF_OK;
}

}  // namespace reference
