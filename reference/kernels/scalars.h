// Turns functions of up to three numbers into kernels. They take an element of each input, and then
// the attributes.
#pragma once

#include <array>

#include "kernels/calls.h"

namespace reference::scalars {

// Holds every float and every integer of every dtype.
using Exact = long double;

template <class T>
using Triple = std::array<T, 3>;

// For float, double, Exact and int64_t.
template <class T>
KerfStatus apply(KerfCall* call, T (*value)(const Triple<T>&));
// Each input's gradient is the upstream one times its slope. Not for int64_t.
template <class T>
KerfStatus apply_slopes(KerfCall* call, Triple<T> (*slopes)(const Triple<T>&));

template <class Result, class T, class... Rest>
T argument_type(Result (*)(T, Rest...));

template <class Result, class T, class... Rest>
Result invoke(Result (*function)(T, Rest...), const Triple<T>& x) {
  if constexpr (sizeof...(Rest) == 0) {
    return function(x[0]);
  } else if constexpr (sizeof...(Rest) == 1) {
    return function(x[0], x[1]);
  } else {
    return function(x[0], x[1], x[2]);
  }
}

template <auto value>
KerfStatus forward(KerfCall* call) {
  using T = decltype(argument_type(value));
  return apply<T>(call, [](const Triple<T>& x) { return invoke(value, x); });
}

// `slopes` gives one number, or a Triple.
template <auto slopes>
KerfStatus backward(KerfCall* call) {
  using T = decltype(argument_type(slopes));
  return apply_slopes<T>(call, [](const Triple<T>& x) { return Triple<T>{invoke(slopes, x)}; });
}

template <auto on_floats, auto on_integers>
KerfStatus forward_either(KerfCall* call) {
  return dispatch(call, forward<on_floats>, forward<on_floats>, forward<on_integers>);
}

template <auto in_float, auto in_double>
KerfStatus forward_in_each(KerfCall* call) {
  return dispatch(call, forward<in_float>, forward<in_double>);
}

template <auto in_float, auto in_double>
KerfStatus backward_in_each(KerfCall* call) {
  return dispatch(call, backward<in_float>, backward<in_double>);
}

}  // namespace reference::scalars
