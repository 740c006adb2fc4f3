#include "numeric/summation.h"

#include <algorithm>
#include <climits>

#include "numeric/lowest_bit.h"

namespace kerf {
namespace {

constexpr int kInexact = INT_MIN / 4;

template <class R>
int lowest_bit(const R& value) {
  const auto number = static_cast<double>(value);
  return R(number) == value ? lowest_bit_of_double(number) : kInexact;
}

// What the bound of a sum needs to know about its terms.
template <class R>
class Terms {
 public:
  // A finite term that is an exact multiple of 2^quantum.
  void add_point(const R& term, int quantum) {
    if (term == 0) return;
    add_magnitudes(term, term);
    points_ += term;
    quantum_ = std::min(quantum_, quantum);
    ++count_;
  }

  // As add() does for their exact product, if both are finite and so is that. Returns whether it
  // has.
  bool add_product(const Bound<R>& a, const Bound<R>& b) {
    if (!a.is_finite() || !b.is_finite()) return false;
    const R low_low = a.lo * b.lo, low_high = a.lo * b.hi, high_low = a.hi * b.lo,
            high_high = a.hi * b.hi;
    const R lo = real::min(real::min(low_low, low_high), real::min(high_low, high_high));
    const R hi = real::max(real::max(low_low, low_high), real::max(high_low, high_high));
    if (!real::isfinite(lo) || !real::isfinite(hi)) return false;
    if (lo == 0 && hi == 0) return true;
    rest_.ideal += a.ideal * b.ideal;
    rest_.lo += lo;
    rest_.hi += hi;
    add_magnitudes(lo, hi);
    quantum_ = kInexact;
    ++count_;
    return true;
  }

  void add(const Bound<R>& term) {
    rest_.ideal += term.ideal;
    rest_.may_nan |= term.may_nan;
    only_nan_ |= term.only_nan();
    if (term.only_nan()) return;
    sure_up_ |= term.lo == kInfinity;
    sure_down_ |= term.hi == -kInfinity;
    maybe_up_ |= term.hi == kInfinity;
    maybe_down_ |= term.lo == -kInfinity;
    if (real::isfinite(term.lo)) rest_.lo += term.lo;
    if (real::isfinite(term.hi)) rest_.hi += term.hi;
    if (real::isfinite(term.hi) && term.hi > 0) positive_ += term.hi;
    if (real::isfinite(term.lo) && term.lo < 0) negative_ -= term.lo;
    quantum_ = kInexact;
    ++count_;
  }

  // `products` says that each term is a product, which the kernel may round.
  Bound<R> total(const Arithmetic<R>& m, bool products) const {
    if (only_nan_ || (sure_up_ && sure_down_)) return Bound<R>::nan();
    const Grid<R>& grid = m.accumulator;
    Bound<R> result{points_ + rest_.ideal, points_ + rest_.lo, points_ + rest_.hi, rest_.may_nan};
    const R lost = error(m, products) + m.cancellation_error(positive_, negative_);
    result.lo -= lost;
    result.hi += lost;
    if (negative_ == 0) result.lo = real::max(result.lo, 0);
    if (positive_ == 0) result.hi = real::min(result.hi, 0);

    const R& limit = products ? real::min(grid.max, m.step.max) : grid.max;
    const bool up = maybe_up_ || (m.model.overflow && positive_ > 0 && positive_ + lost > limit);
    const bool down =
        maybe_down_ || (m.model.overflow && negative_ > 0 && negative_ + lost > limit);
    if (up) result.hi = kInfinity;
    if (down) result.lo = -kInfinity;
    if (sure_up_) result.lo = kInfinity;
    if (sure_down_) result.hi = -kInfinity;
    result.may_nan |= up && down;
    if (m.step.format.precision < grid.format.precision) result = m.stored(result);
    return result;
  }

 private:
  // Signs are random, so a branch on them would mostly be mispredicted.
  void add_magnitudes(const R& lo, const R& hi) {
    positive_ += real::max(hi, 0);
    negative_ -= real::min(lo, 0);
  }

  // If all terms are multiples of one quantum and no partial sum can outgrow the significand, then
  // every order of addition gives the same bits.
  bool exactly_summable(const FloatFormat& format) const {
    if (count_ == 0) return true;
    if (quantum_ < format.subnormal_exponent() || quantum_ > kDouble.max_exponent) return false;
    return real::max(positive_, negative_) < R(power_of_two(quantum_)) / format.roundoff();
  }

  R error(const Arithmetic<R>& m, bool products) const {
    const R magnitudes = positive_ + negative_;
    const auto terms = static_cast<double>(count_);
    R lost = 0;
    // (n - 1)·u·Σ|x| holds for any order and any n (Jeannerod and Rump).
    if (!exactly_summable(m.accumulator.format)) lost += (terms - 1) * m.accumulator.u * magnitudes;
    const Grid<R>& narrower = m.step.u > m.accumulator.u ? m.step : m.accumulator;
    if (products && !exactly_summable(narrower.format)) {
      lost += narrower.u * (magnitudes + lost) + terms * narrower.tiny / 2;
    }
    const bool all_normal = quantum_ >= narrower.format.min_exponent();
    // Each product and each partial sum can be flushed.
    if (m.model.flush && !all_normal) lost += 2 * terms * narrower.min_normal * m.model.scale;
    return lost;
  }

  R points_ = 0;   // the sum of the exact terms
  Bound<R> rest_;  // the sum of the others, infinite ends aside
  R positive_ = 0;
  R negative_ = 0;
  int64_t count_ = 0;  // zeros add no error and are not counted
  int quantum_ = INT_MAX;
  bool only_nan_ = false;
  bool sure_up_ = false, sure_down_ = false, maybe_up_ = false, maybe_down_ = false;
};

template <class R>
bool is_finite_point(const Bound<R>& x) {
  return x.is_point() && real::isfinite(x.lo);
}

template <class R>
uint64_t bits_of(const Bound<R>& integer) {
  return static_cast<uint64_t>(static_cast<int64_t>(integer.ideal));
}

}  // namespace

template <class R>
Bound<R> sum(const Arithmetic<R>& m, Line<R> x) {
  if (!is_float(m.model.storage)) {
    uint64_t total = 0;
    for (int64_t i = 0; i < x.size; ++i) total += bits_of(x[i]);
    return Bound<R>::exact(R(static_cast<int64_t>(total)));
  }
  Terms<R> terms;
  for (int64_t i = 0; i < x.size; ++i) {
    if (is_finite_point(x[i])) {
      terms.add_point(x[i].lo, lowest_bit(x[i].lo));
    } else {
      terms.add(x[i]);
    }
  }
  return terms.total(m, false);
}

template <class R>
Bound<R> dot(const Arithmetic<R>& m, Line<R> a, Line<R> b) {
  if (!is_float(m.model.storage)) {
    uint64_t total = 0;
    for (int64_t i = 0; i < a.size; ++i) total += bits_of(a[i]) * bits_of(b[i]);
    return Bound<R>::exact(R(static_cast<int64_t>(total)));
  }
  Terms<R> terms;
  for (int64_t i = 0; i < a.size; ++i) {
    if (is_finite_point(a[i]) && is_finite_point(b[i])) {
      terms.add_point(a[i].lo * b[i].lo, lowest_bit(a[i].lo) + lowest_bit(b[i].lo));
    } else if (!terms.add_product(a[i], b[i])) {
      if (const Bound<R> product = m.exact_product(a[i], b[i]); !product.is(0)) terms.add(product);
    }
  }
  return terms.total(m, true);
}

template <class R>
Bound<R> mean(const Arithmetic<R>& m, Line<R> x) {
  // Dividing each term first gives each its own roundings, which the dot product allows for.
  const Bound<R> share = m.constant(R(1) / R(x.size));
  return dot(m, x, {&share, x.size, 0}).joined(m.div(sum(m, x), Bound<R>::exact(R(x.size))));
}

#define KERF_INSTANTIATE(R)                                      \
  template Bound<R> sum(const Arithmetic<R>&, Line<R>);          \
  template Bound<R> dot(const Arithmetic<R>&, Line<R>, Line<R>); \
  template Bound<R> mean(const Arithmetic<R>&, Line<R>);
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
