#include "numeric/long_product.h"

#include <algorithm>

namespace kerf {
namespace {

constexpr double kShift = 0x1p256;
// This many shifts take any fraction beyond the square of f64's range.
constexpr int64_t kMostShifts = 10;

template <class R>
R shifted(R value, int64_t shifts) {
  for (int64_t i = 0; i < std::min(std::abs(shifts), kMostShifts); ++i) {
    value *= shifts > 0 ? kShift : 1 / kShift;
  }
  return value;
}

template <class R>
bool is_power_of_two(const R& magnitude) {
  int exponent = 0;
  const auto number = static_cast<double>(magnitude);
  return R(number) == magnitude && std::frexp(number, &exponent) == 0.5;
}

}  // namespace

template <class R>
Unbounded<R>::Unbounded(const R& value, int64_t shifts) : fraction_(value), shifts_(shifts) {
  if (value == 0 || !real::isfinite(value)) return;
  for (; real::abs(fraction_) > kShift; ++shifts_) fraction_ *= 1 / kShift;
  for (; real::abs(fraction_) < 1 / kShift; --shifts_) fraction_ *= kShift;
}

template <class R>
Unbounded<R> Unbounded<R>::operator*(const Unbounded& other) const {
  return Unbounded(fraction_ * other.fraction_, shifts_ + other.shifts_);
}

template <class R>
Unbounded<R> Unbounded<R>::operator+(const Unbounded& other) const {
  if (fraction_ == 0 || other.fraction_ == 0) return fraction_ == 0 ? other : *this;
  const int64_t top = std::max(shifts_, other.shifts_);
  return Unbounded(
      shifted(fraction_, shifts_ - top) + shifted(other.fraction_, other.shifts_ - top), top);
}

template <class R>
R Unbounded<R>::saturated(const FloatFormat& format) const {
  if (shifts_ == 0 || fraction_ == 0 || !real::isfinite(fraction_)) return fraction_;
  const R least = R(format.min_subnormal()) * format.min_subnormal();
  const R most = R(format.max()) * format.max();
  return real::copysign(real::min(real::max(shifted(real::abs(fraction_), shifts_), least), most),
                        fraction_);
}

template <class R>
LongProduct<R>::LongProduct(const Arithmetic<R>& m, const Bound<R>& factor)
    : may_nan_(factor.may_nan), only_nan_(factor.only_nan()) {
  if (!is_float(m.model.storage)) {
    wrapping_ = static_cast<uint64_t>(static_cast<int64_t>(factor.ideal));
    return;
  }
  if (only_nan_) return;
  const R most = factor.magnitude();
  const R least = factor.contains(0) ? R(0) : real::min(real::abs(factor.lo), real::abs(factor.hi));
  ideal_ = Unbounded<R>(factor.ideal);
  least_ = Unbounded<R>(least);
  most_ = Unbounded<R>(most);
  if (most > 1 && real::isfinite(most)) large_ = most_;
  // A factor that may be 0 can still underflow at its other end.
  if (const R nonzero = least > 0 ? least : most; nonzero > 0 && nonzero < 1)
    small_ = Unbounded<R>(nonzero);
  scaling_ = least == 1 && most == 1 ? 0 : 1;
  rounding_ = factor.is_point() && is_power_of_two(most) ? 0 : 1;
  negative_ = factor.lo < 0;
  either_sign_ = factor.lo < 0 && factor.hi > 0;
  maybe_zero_ = least == 0;
  maybe_infinite_ = real::isinf(most);
}

template <class R>
LongProduct<R>& LongProduct<R>::operator*=(const LongProduct& other) {
  ideal_ = ideal_ * other.ideal_;
  least_ = least_ * other.least_;
  most_ = most_ * other.most_;
  large_ = large_ * other.large_;
  small_ = small_ * other.small_;
  wrapping_ *= other.wrapping_;
  scaling_ += other.scaling_;
  rounding_ += other.rounding_;
  negative_ ^= other.negative_;
  either_sign_ |= other.either_sign_;
  may_nan_ |= other.may_nan_;
  only_nan_ |= other.only_nan_;
  maybe_zero_ |= other.maybe_zero_;
  maybe_infinite_ |= other.maybe_infinite_;
  return *this;
}

template <class R>
Bound<R> LongProduct<R>::magnitude(const Arithmetic<R>& m) const {
  const Grid<R>& grid = m.accumulator;
  const FloatFormat& range = m.working.format;
  Bound<R> y{0, least_.saturated(range), most_.saturated(range),
             may_nan_ || (maybe_zero_ && maybe_infinite_)};
  // An end that is 0·inf: one of the two factors is certain, and decides unless both are.
  if (real::isnan(y.lo)) y.lo = kInfinity;
  if (real::isnan(y.hi)) y.hi = 0;
  if (y.only_nan()) return Bound<R>::nan();

  // (1 - u)^k ≥ 1 - k·u, and (1 + u)^k ≤ exp(k·u) ≤ 1 + k·u + (k·u)² while k·u ≤ 1.
  const R error = std::max(rounding_ - 1, 0.0) * grid.u;
  const R growth = error <= 1 ? 1 + error * (1 + error) : real::exp(real::min(error, 200));
  if (real::isfinite(y.lo)) y.lo *= real::max(1 - error, 0);
  y.hi *= growth;

  // Each multiplication may lose this much below the normal range, and later factors scale that.
  const R underflow =
      std::max(scaling_ - 1, 0.0) * (m.model.flush ? grid.min_normal : grid.tiny / 2) * growth;
  const R trough = small_.saturated(range) * real::max(1 - error, 0);
  const bool underflows = m.model.overflow && scaling_ > 1 && trough < grid.min_normal;
  const bool vanishes = underflows && trough <= underflow;
  const bool overflows = m.model.overflow && scaling_ > 1 && peak(m) * growth > grid.max;
  if (real::isfinite(y.lo)) {
    if (underflows) y.lo *= vanishes ? R(0) : 1 - underflow / trough;
    y.lo = real::max(y.lo - underflow, 0);
  }
  if (y.hi > 0) y.hi += underflows ? underflow * peak(m) : underflow;
  if (y.hi > 0 && overflows) y.hi = kInfinity;
  y.may_nan |= (maybe_zero_ || vanishes) && (maybe_infinite_ || overflows);
  return y;
}

template <class R>
Bound<R> LongProduct<R>::bound(const Arithmetic<R>& m) const {
  if (!is_float(m.model.storage)) return Bound<R>::exact(R(static_cast<int64_t>(wrapping_)));
  Bound<R> y = only_nan_ ? Bound<R>::nan() : magnitude(m);
  if (y.only_nan()) return y;
  // A screen's own reals may be too short to hold the allowance for underflow, so the outer one
  // leans outwards.
  if (scaling_ > 1 && m.model.scale > 1) y = m.widened(y, (m.model.scale - 1) * m.working.u, 0);
  if (either_sign_) y.lo = -y.hi;
  if (negative_) y = -y;
  y.ideal = ideal_.saturated(m.working.format);
  return y;
}

#define KERF_INSTANTIATE(R)    \
  template class Unbounded<R>; \
  template class LongProduct<R>;
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
