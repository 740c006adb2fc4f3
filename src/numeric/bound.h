#pragma once

#include <cstdint>
#include <vector>

#include <type_traits>
#include "numeric/real.h"
#include "numeric/recycling.h"

namespace kerf {

// The oracle's scalar: a value, and everything that a correct kernel may hold in its place.
template <class R>
struct Bound {
  R ideal{};
  R lo{};  // lo > hi means that no number is acceptable
  R hi{};
  bool may_nan = false;

  static Bound exact(const R& value) {
    return real::isnan(value) ? nan() : Bound{value, value, value, false};
  }
  static Bound nan() { return {R(kNaN), R(kInfinity), R(-kInfinity), true}; }
  static Bound anything(const R& value) { return {value, R(-kInfinity), R(kInfinity), true}; }

  bool only_nan() const { return lo > hi; }
  bool is_point() const { return lo == hi && !may_nan; }
  bool is(double value) const { return is_point() && lo == value; }
  bool contains(double value) const { return lo <= value && value <= hi; }
  bool is_finite() const { return !may_nan && real::isfinite(lo) && real::isfinite(hi); }
  R magnitude() const { return real::max(real::abs(lo), real::abs(hi)); }

  Bound operator-() const { return {-ideal, -hi, -lo, may_nan}; }

  // Also accepts what `other` does, and the numbers between.
  Bound joined(const Bound& other) const {
    return {ideal, real::min(lo, other.lo), real::max(hi, other.hi), may_nan || other.may_nan};
  }
  Bound or_nan() const { return {ideal, lo, hi, true}; }
};

// Grows on both sides, across zero too, as a difference of rounded terms does.
template <class R>
Bound<R> give_or_take(const Bound<R>& x, const std::type_identity_t<R>& radius) {
  if (x.only_nan() || !(radius > 0)) return x;
  if (!real::isfinite(radius)) return Bound<R>::anything(x.ideal);
  return {x.ideal, x.lo - radius, x.hi + radius, x.may_nan};
}

template <class R>
using Bounds = Recycled<Bound<R>>;

// A row or column of bounds.
template <class R>
struct Line {
  const Bound<R>* first = nullptr;
  int64_t size = 0;
  int64_t stride = 1;

  const Bound<R>& operator[](int64_t i) const { return first[i * stride]; }
};

template <class R>
Line<R> line_of(const Bounds<R>& bounds) {
  return {bounds.data(), static_cast<int64_t>(bounds.size())};
}

}  // namespace kerf
