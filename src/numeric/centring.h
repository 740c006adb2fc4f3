#pragma once

#include "numeric/arithmetic.h"

namespace kerf {

template <class R>
struct Centred {
  Bounds<R> deviations;  // x - mean
  Bound<R> variance;     // biased
};

// Covers the two-pass algorithm, Welford's, and kernels that fold the mean into a bias. It does not
// cover mean(x²) - mean(x)², whose error grows with the square of the offset.
template <class R>
Centred<R> centre(const Arithmetic<R>& m, Line<R> x);

}  // namespace kerf
