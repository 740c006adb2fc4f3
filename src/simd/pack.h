#pragma once

#include <array>
#include <xsimd/xsimd.hpp>

#include "numeric/real.h"

namespace kerf {

// Set by a test on which the lanes of a pack disagree. What was computed from it is then void.
inline bool have_lanes_parted = false;

// Several doubles with the operators of one, so that any oracle's step can run on them. A test
// gives one answer for all the lanes. Only min, max and if_less choose lane by lane.
class Pack {
 public:
  using Batch = xsimd::batch<double>;
  using Lanes = std::array<double, Batch::size>;
  static constexpr int64_t kSize = Batch::size;

  Pack(double value = 0) : batch_(value) {}
  explicit Pack(const Batch& batch) : batch_(batch) {}
  explicit Pack(const Lanes& lanes) : batch_(Batch::load_unaligned(lanes.data())) {}

  const Batch& batch() const { return batch_; }
  Lanes lanes() const {
    Lanes lanes;
    batch_.store_unaligned(lanes.data());
    return lanes;
  }

  static bool holds(const xsimd::batch_bool<double>& test) {
    if (!xsimd::any(test)) return false;
    if (!xsimd::all(test)) [[unlikely]]
      have_lanes_parted = true;
    return true;
  }

  Pack operator-() const { return Pack(-batch_); }
  Pack& operator+=(const Pack& other) { return *this = *this + other; }
  Pack& operator-=(const Pack& other) { return *this = *this - other; }
  friend Pack operator+(const Pack& a, const Pack& b) { return Pack(a.batch_ + b.batch_); }
  friend Pack operator-(const Pack& a, const Pack& b) { return Pack(a.batch_ - b.batch_); }
  friend Pack operator*(const Pack& a, const Pack& b) { return Pack(a.batch_ * b.batch_); }
  friend Pack operator/(const Pack& a, const Pack& b) { return Pack(a.batch_ / b.batch_); }
  friend bool operator==(const Pack& a, const Pack& b) { return holds(a.batch_ == b.batch_); }
  friend bool operator<(const Pack& a, const Pack& b) { return holds(a.batch_ < b.batch_); }
  friend bool operator<=(const Pack& a, const Pack& b) { return holds(a.batch_ <= b.batch_); }
  friend bool operator>(const Pack& a, const Pack& b) { return b < a; }
  friend bool operator>=(const Pack& a, const Pack& b) { return b <= a; }

 private:
  Batch batch_;
};

namespace real {

inline Pack abs(const Pack& x) { return Pack(xsimd::abs(x.batch())); }
inline Pack erfc(const Pack& x) { return Pack(xsimd::erfc(x.batch())); }
inline Pack exp(const Pack& x) { return Pack(xsimd::exp(x.batch())); }
inline Pack sqrt(const Pack& x) { return Pack(xsimd::sqrt(x.batch())); }

template <>
inline Pack pi<Pack>() {
  return pi<double>();
}

inline bool isfinite(const Pack& x) { return abs(x) < kInfinity; }
inline bool isinf(const Pack& x) { return abs(x) == kInfinity; }
inline bool isnan(const Pack& x) { return Pack::holds(xsimd::isnan(x.batch())); }

inline Pack if_less(const Pack& a, const Pack& b, const Pack& then, const Pack& otherwise) {
  return Pack(xsimd::select(a.batch() < b.batch(), then.batch(), otherwise.batch()));
}
inline Pack min(const Pack& a, const Pack& b) { return if_less(b, a, b, a); }
inline Pack max(const Pack& a, const Pack& b) { return if_less(a, b, b, a); }

// The power of two at or below |x|.
inline Pack binade(const Pack& x) { return Pack(x.batch() & Pack::Batch(kInfinity)); }

inline Pack ulp(const FloatFormat& format, const Pack& x) {
  return min(max(binade(x), format.min_normal()), power_of_two(format.max_exponent)) *
         (2 * format.roundoff());
}

inline Pack round_to(const FloatFormat& format, const Pack& x) {
  if (format == kDouble) return x;
  // Next to this number, the doubles are one ulp of the format apart, so the addition rounds.
  const Pack magnet = ulp(format, x) * 0x1.8p52, size = (abs(x) + magnet) - magnet;
  return Pack(xsimd::copysign(if_less(format.max(), size, kInfinity, size).batch(), x.batch()));
}

inline Pack quantum(const Pack& x) {
  using Bits = xsimd::batch<uint64_t>;
  const Pack size = abs(x);
  const auto bits = std::bit_cast<Bits>(size.batch());
  const Pack rest(std::bit_cast<Pack::Batch>(bits & (bits - Bits(1))));
  // The lowest set bit of a power of two lies in its exponent.
  return if_less(0, size, if_less(binade(x), size, size - rest, size), kInfinity);
}

}  // namespace real
}  // namespace kerf
