#pragma once

#include "numeric/loops.h"

// What the bound of a sum needs to know about its finite terms.
namespace kerf::summation {

// The exact terms have a sum of their own. `largest` is minus the least quantum of a term.
enum : uint8_t { kPoints, kIdeal, kLow, kHigh, kPositive, kNegative, kCount, kNotFinite, kAllSums };
template <class R>
using Sums = Totals<R, kAllSums>;

// Zeros add no error and are not counted.
template <class R>
void add_magnitudes(Sums<R>& sums, const R& lo, const R& hi, const R& quantum) {
  const R size = real::max(hi, -lo);
  sums[kPositive] += real::max(hi, 0);
  sums[kNegative] -= real::min(lo, 0);
  sums[kCount] += real::if_less(0, size, R(1), 0);
  sums.keep_largest(real::if_less(0, size, -quantum, -kInfinity));
}

template <class R>
void add_point(Sums<R>& sums, const R& term, const R& quantum) {
  sums[kPoints] += term;
  add_magnitudes(sums, term, term, quantum);
}

template <class R>
void add_interval(Sums<R>& sums, const Bound<R>& term) {
  if (!term.is_finite()) {
    sums[kNotFinite] += 1;
    return;
  }
  sums[kIdeal] += term.ideal;
  sums[kLow] += term.lo;
  sums[kHigh] += term.hi;
  add_magnitudes(sums, term.lo, term.hi, R(0));
}

// Neither has a width, which an infinity less itself is not either.
template <class R>
bool are_finite_points(const Bound<R>& a, const Bound<R>& b) {
  return !a.may_nan && !b.may_nan && (a.hi - a.lo) + (b.hi - b.lo) == 0;
}

struct AddTerm {
  static constexpr size_t kSums = kAllSums;
  template <class R>
  void operator()(Sums<R>& sums, const Bound<R>& x) const {
    if (!x.may_nan && x.hi - x.lo == 0) {
      add_point(sums, x.lo, real::quantum(x.lo));
    } else {
      add_interval(sums, x);
    }
  }
};

struct AddProduct {
  static constexpr size_t kSums = kAllSums;
  template <class R>
  void operator()(Sums<R>& sums, const Bound<R>& a, const Bound<R>& b) const {
    if (are_finite_points(a, b)) {
      add_point(sums, a.lo * b.lo, real::quantum(a.lo) * real::quantum(b.lo));
    } else {
      add_interval(sums, Arithmetic<R>::exact_product(a, b));
    }
  }
};

}  // namespace kerf::summation
