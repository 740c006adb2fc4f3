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

  Bound() = default;
  Bound(const R& value, const R& least, const R& most, bool or_nan = false)
      : ideal(value), lo(least), hi(most), may_nan(or_nan) {}
  // Field by field, since a wide copy of what was just written by parts stalls the processor.
  // NOLINTBEGIN(modernize-use-equals-default,cert-oop54-cpp,bugprone-unhandled-self-assignment)
  Bound(const Bound& other) : Bound(other.ideal, other.lo, other.hi, other.may_nan) {}
  Bound& operator=(const Bound& other) {
    ideal = other.ideal;
    lo = other.lo;
    hi = other.hi;
    may_nan = other.may_nan;
    return *this;
  }
  // NOLINTEND(modernize-use-equals-default,cert-oop54-cpp,bugprone-unhandled-self-assignment)
  ~Bound() = default;

  static Bound exact(const R& value) {
    return real::isnan(value) ? nan() : Bound{value, value, value, false};
  }
  static Bound nan() { return {R(kNaN), R(kInfinity), R(-kInfinity), true}; }
  static Bound anything(const R& value) { return {value, R(-kInfinity), R(kInfinity), true}; }

  bool only_nan() const { return lo > hi; }
  bool is_point() const { return lo == hi && !may_nan; }
  bool is(double value) const { return lo == value && is_point(); }
  bool contains(double value) const { return real::max(lo, value) <= real::min(hi, value); }
  bool is_finite() const { return !may_nan && real::isfinite(magnitude()); }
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
  if (x.only_nan()) return x;
  if (radius == kInfinity) return Bound<R>::anything(x.ideal);
  const R reach = real::max(R(0), radius);
  return {x.ideal, x.lo - reach, x.hi + reach, x.may_nan};
}

// Also accepts 0 where it accepts a subnormal number.
template <class R>
Bound<R> or_flushed(const Bound<R>& x, const std::type_identity_t<R>& min_normal) {
  return {x.ideal, real::if_less(x.lo, min_normal, real::min(x.lo, 0), x.lo),
          real::if_less(-min_normal, x.hi, real::max(x.hi, 0), x.hi), x.may_nan};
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
