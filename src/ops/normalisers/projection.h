#pragma once

#include "numeric/arithmetic.h"

// The projection of a row onto the simplex, which is sparsemax.
namespace kerf {

template <class R>
struct Projection {
  Bounds<R> excesses;  // each entry's distance above the threshold
  R max, offset;       // the threshold is their sum
};

// For a row whose entries are finite or -inf, with at least one finite.
template <class R>
Projection<R> project(const Arithmetic<R>& m, Line<R> x);

template <class R>
Bound<R> positive_part(const Bound<R>& x) {
  return {real::max(x.ideal, 0), real::max(x.lo, 0), real::max(x.hi, 0), x.may_nan};
}

}  // namespace kerf
