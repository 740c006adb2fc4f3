#pragma once

#include "numeric/arithmetic.h"

// The sums of every prefix of a line, in linear time. Sequential, blocked and tree scans all form
// each result from its own prefix alone, so the bounds hold for every order within it.
namespace kerf {

// As sum() of each prefix.
template <class R>
Bounds<R> prefix_sums(const Arithmetic<R>& m, Line<R> x);

// log(Σ exp(x)) over a growing prefix, kept in two parts so that a large maximum absorbs nothing.
template <class R>
struct RunningLogSum {
  void add(const R& x) {
    if (x > max) {
      others = real::isfinite(max) ? (others + 1) * real::exp(max - x) : R(0);
      max = x;
    } else if (real::isfinite(max)) {
      others += real::exp(x - max);
    }
  }
  R value() const { return max + real::log1p(others); }

  R max = -kInfinity;
  R others = 0;  // Σ exp(x - max), less the 1 that the maximum gives
};

// What one logaddexp, or one step of an online sum, may lose in a result of this magnitude.
template <class R>
R log_sum_step_error(const Arithmetic<R>& m, const R& magnitude);

template <class R>
Bounds<R> prefix_log_sums(const Arithmetic<R>& m, Line<R> x);

}  // namespace kerf
