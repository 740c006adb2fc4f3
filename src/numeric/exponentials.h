#pragma once

#include "numeric/arithmetic.h"

// Normalised exponentials. The bounds cover the two-pass algorithm and the online one, in which a
// new running maximum rescales all earlier terms.
namespace kerf {

// For a row whose entries are finite or -inf, with at least one finite.
template <class R>
Bounds<R> softmax(const Arithmetic<R>& m, Line<R> x);

// For the same rows as softmax.
template <class R>
Bounds<R> log_softmax(const Arithmetic<R>& m, Line<R> x);

// For any row.
template <class R>
Bound<R> logsumexp(const Arithmetic<R>& m, Line<R> x);

}  // namespace kerf
