#pragma once

#include "numeric/arithmetic.h"

// Sums whose bounds hold for every order of addition, with or without FMA. Integers wrap at 64
// bits, and again when they are stored.
namespace kerf {

template <class R>
Bound<R> sum(const Arithmetic<R>& m, Line<R> x);

template <class R>
Bound<R> dot(const Arithmetic<R>& m, Line<R> a, Line<R> b);

template <class R>
Bound<R> mean(const Arithmetic<R>& m, Line<R> x);

}  // namespace kerf
