#pragma once

#include "numeric/arithmetic.h"

// Normalised exponentials. The bounds cover the two-pass algorithm and the online one, in which a
// new running maximum rescales all earlier terms.
namespace kerf {

// For a row whose entries are finite or -inf, with at least one finite.
template <class R>
Bounds<R> softmax(const Arithmetic<R>& m, Line<R> x);

// Whether a score that has all the weight gets exactly 1. It does after a shift by the maximum, as
// exp(0) = 1 and log(1) = 0. A kernel that misses that is accurate only absolutely.
template <class R>
bool keeps_certainty(const Arithmetic<R>& m) {
  return !m.model.tail && !m.model.conditioning && m.step.format == m.working.format;
}

// For the same rows as softmax.
template <class R>
Bounds<R> log_softmax(const Arithmetic<R>& m, Line<R> x);

// For any row.
template <class R>
Bound<R> logsumexp(const Arithmetic<R>& m, Line<R> x);

}  // namespace kerf
