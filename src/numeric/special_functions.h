#pragma once

#include "numeric/real.h"

// What neither the C library nor MPFR has in all three real types. Each keeps its relative accuracy
// next to its zeros.
namespace kerf::real {

// Of the gamma function and its kin: 0, -1, -2 and so on, and -inf.
template <class R>
bool is_gamma_pole(const R& x) {
  return x <= 0 && x == floor(x);
}

template <class R>
R log_gamma(const R& x);
// Infinite at zero, and NaN at the other poles.
template <class R>
R digamma(const R& x);
// Digamma's derivative, to at most 108 bits.
template <class R>
R trigamma(const R& x);
template <class R>
R inverse_erf(const R& x);

}  // namespace kerf::real
