#pragma once

#include "numeric/arithmetic.h"

// Library functions of a bound.
namespace kerf {

template <class R>
Bound<R> exp(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::exp(v); }, Tail::absolute);
}

template <class R>
Bound<R> log(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::log(v); }, Tail::absolute, 0);
}

template <class R>
Bound<R> expm1(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::expm1(v); }, Tail::absolute);
}

template <class R>
Bound<R> log1p(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::log1p(v); }, Tail::absolute, -1);
}

template <class R>
Bound<R> sqrt(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::sqrt(v); }, Tail::relative, 0);
}

template <class R>
Bound<R> tanh(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::tanh(v); }, Tail::absolute);
}

template <class R>
Bound<R> erfc(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.function(x, [](const R& v) { return real::erfc(v); }, Tail::absolute);
}

}  // namespace kerf
