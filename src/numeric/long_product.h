#pragma once

#include "numeric/arithmetic.h"

namespace kerf {

// A real number with an exponent of its own, since a long product leaves the range of any R.
template <class R>
class Unbounded {
 public:
  explicit Unbounded(const R& value = 1, int64_t shifts = 0);

  Unbounded operator*(const Unbounded& other) const;
  Unbounded operator+(const Unbounded& other) const;
  Unbounded operator-(const Unbounded& other) const {
    return *this + Unbounded(-other.fraction_, other.shifts_);
  }
  // Stops far outside the range of the format, where every R can still hold it.
  R saturated(const FloatFormat& format) const;

 private:
  R fraction_;
  int64_t shifts_;  // the value is fraction_ · 2^(256 · shifts_)
};

// A product whose bound holds for every order of multiplication. Only the `overflow` model lets a
// partial product leave the range. Integers wrap at 64 bits, and again when they are stored.
template <class R>
class LongProduct {
 public:
  LongProduct() = default;
  LongProduct(const Arithmetic<R>& m, const Bound<R>& factor);

  LongProduct& operator*=(const LongProduct& other);
  Bound<R> bound(const Arithmetic<R>& m) const;
  // The largest magnitude that a product of some of the finite factors has.
  R peak(const Arithmetic<R>& m) const { return large_.saturated(m.working.format); }

 private:
  Bound<R> magnitude(const Arithmetic<R>& m) const;

  // The product, and the least and greatest magnitude that the factors' intervals give it.
  Unbounded<R> ideal_, least_, most_;
  Unbounded<R> large_, small_;  // of the finite factors above 1, and of those between 0 and 1
  uint64_t wrapping_ = 1;
  double scaling_ = 0;   // how many factors are not ±1
  double rounding_ = 0;  // how many are no power of two
  bool negative_ = false, either_sign_ = false, may_nan_ = false, only_nan_ = false;
  bool maybe_zero_ = false, maybe_infinite_ = false;
};

}  // namespace kerf
