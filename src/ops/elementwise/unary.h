#pragma once

#include "numeric/functions.h"
#include "ops/families.h"

// What the functions of one element share. The loops are compiled once, and not for each op.
namespace kerf::unary {

// A generic lambda without captures, as a function pointer for each real type.
template <template <class> class Pointer>
class ForEachReal {
 public:
  template <class Lambda>
    requires(!std::is_same_v<Lambda, ForEachReal>)
  ForEachReal(const Lambda& lambda) : double_(lambda), long_(lambda), big_(lambda) {}

  template <class R>
  Pointer<R> in() const {
    if constexpr (std::is_same_v<R, double>) {
      return double_;
    } else if constexpr (std::is_same_v<R, long double>) {
      return long_;
    } else {
      return big_;
    }
  }

 private:
  Pointer<double> double_;
  Pointer<long double> long_;
  Pointer<BigFloat> big_;
};

template <class R>
using OfReal = R (*)(const R& x);
template <class R>
using OfBound = Bound<R> (*)(const Arithmetic<R>& m, const Bound<R>& x);
template <class R>
using OfInputAndResult = Bound<R> (*)(const Arithmetic<R>& m, const Bound<R>& x, const Bound<R>& y);

// y = value(m, x)
Oracle values(ForEachReal<OfBound> value);
// A library function that is monotonic on [low, high], and NaN outside.
Oracle monotonic(ForEachReal<OfReal> function, Tail tail, double low = -kInfinity,
                 double high = kInfinity);
// dx = dy · slope(m, x, y)
Oracle slopes(ForEachReal<OfInputAndResult> slope);

// Whether x is a number that only the `conditioning` model has moved. That excuses an inaccurate
// result, but not a step off a pole or across the edge of a domain.
template <class R>
bool is_only_perturbed(const Arithmetic<R>& m, const Bound<R>& x) {
  return m.model.conditioning && !x.may_nan && x.hi - x.lo <= 5 * m.step.u * real::abs(x.ideal);
}

// The part of x in [low, high]. The rest becomes NaN.
template <class R>
Bound<R> on_domain(const Arithmetic<R>& m, const Bound<R>& x, double low, double high) {
  if (x.lo >= low && x.hi <= high) return x;
  const bool perturbed = is_only_perturbed(m, x);
  const bool on_edge = x.ideal == low || x.ideal == high;
  if (perturbed && on_edge) return Bound<R>::exact(x.ideal);
  const bool outside = perturbed ? x.ideal < low || x.ideal > high : x.hi < low || x.lo > high;
  if (outside) return Bound<R>::nan();
  return {x.ideal, real::max(x.lo, low), real::min(x.hi, high), !perturbed};
}

// Adds a library function's error to `image`, the exact results for an interval.
template <class R>
Bound<R> from_library(const Arithmetic<R>& m, const Bound<R>& image, Tail tail) {
  return m.function(image, [](const R& y) { return y; }, tail);
}

// The hull of the results for x's two ends.
template <class R>
Bound<R> at_ends(const Bound<R>& x, std::type_identity_t<OfReal<R>> function) {
  if (x.only_nan()) return x;
  const R ideal = function(x.ideal);
  const R first = x.lo == x.ideal ? ideal : function(x.lo);
  const R last = x.hi == x.ideal ? ideal : function(x.hi);
  return {ideal, real::min(first, last), real::max(first, last), x.may_nan};
}

template <class R>
Bound<R> size_of_value(const Bound<R>& x) {
  Bound<R> size = at_ends(x, [](const R& v) { return real::abs(v); });
  if (x.contains(0)) size.lo = 0;
  return size;
}

template <class R>
Bound<R> squared(const Arithmetic<R>& m, const Bound<R>& x) {
  const Bound<R> size = size_of_value(x);
  return m.mul(size, size);
}

// A number that every format holds, in the real type of `m`.
template <class R>
Bound<R> number(const Arithmetic<R>& /*m*/, double value) {
  return Bound<R>::exact(value);
}

// A slope of 1 / x. Where x vanishes, no derivative exists.
template <class R>
Bound<R> one_over(const Arithmetic<R>& m, const Bound<R>& x) {
  return x.ideal == 0 ? Bound<R>::nan() : m.div(number(m, 1), x);
}

}  // namespace kerf::unary
