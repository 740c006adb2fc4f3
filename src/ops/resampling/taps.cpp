#include "ops/resampling/taps.h"

namespace kerf::resampling {
namespace {

// Beside its additions, a term meets one product for each of three axes and a few scalings.
constexpr int kTermRoundings = 6;
// Between the passes along three axes.
constexpr int kStores = 2;

template <class R>
bool stores_stages(const Arithmetic<R>& m) {
  return m.model.is_16_bit() && m.model.rounding != Rounding::once;
}

template <class R>
R support_of(const Filter<R>& filter) {
  return filter.mode == Mode::cubic ? 2 : 1;
}

// The triangle, or Keys's cubic, at a distance t of 0 or more.
template <class R>
R height_at(const Filter<R>& filter, const R& t) {
  if (t >= support_of(filter)) return 0;
  if (filter.mode == Mode::linear) return 1 - t;
  const R& a = filter.cubic_a;
  return t <= 1 ? (t - 1) * ((a + 2) * t * t - t - 1) : a * (t - 1) * (t - 2) * (t - 2);
}

template <class R>
R slope_at(const Filter<R>& filter, const R& t) {
  if (t >= support_of(filter)) return 0;
  if (filter.mode == Mode::linear) return -1;
  const R& a = filter.cubic_a;
  return t <= 1 ? t * (3 * (a + 2) * t - 2 * (a + 3)) : a * (t - 2) * (3 * t - 4);
}

// Absolute, since the terms of the polynomial cancel.
template <class R>
R roundoff_of(const Arithmetic<R>& m, const Filter<R>& filter) {
  const R roundings = filter.mode == Mode::cubic ? 128 * real::abs(filter.cubic_a) + 32 : R(4);
  return roundings * m.step.u;
}

// `fill` gets each tap that may have weight, its offset in the filter's units, and that's error.
template <class R, class Fill>
Taps<R> window(const Arithmetic<R>& m, const Filter<R>& filter, const Position<R>& at, Fill fill) {
  const R reach = support_of(filter) * filter.stretch;
  const R error = at.error + 4 * m.step.u * reach;
  const auto first = static_cast<int64_t>(real::ceil(at.value - reach - error));
  const auto last = static_cast<int64_t>(real::floor(at.value + reach + error));
  Taps<R> taps;
  for (int64_t i = first - filter.margin; i <= last + filter.margin; ++i) {
    Tap<R>& tap = taps.emplace_back(Tap<R>{i});
    if (i < first || i > last) continue;
    tap.roundoff = roundoff_of(m, filter);
    fill(tap, (at.value - R(i)) / filter.stretch, error / filter.stretch);
  }
  return taps;
}

template <class R>
Bound<R> pixel_at(const Bound<R>* plane, int64_t index) {
  return index == kOutside ? Bound<R>{} : plane[index];
}

template <class R>
Bound<R> one_of_pixels(const Taps<R>& taps, const Bound<R>* plane) {
  Bound<R> y = Bound<R>::nan();
  y.may_nan = false;
  for (const Tap<R>& tap : taps) {
    y = y.joined(pixel_at(plane, tap.index));
    if (tap.weight != 0) y.ideal = pixel_at(plane, tap.index).ideal;
  }
  return y;
}

// Kernels differ on 0 · inf, and x0 + t · (x1 - x0) turns an infinity into NaN.
template <class R>
Bound<R> with_nonfinite_pixels(const Taps<R>& taps, const Bound<R>* plane) {
  R ideal = 0;
  bool is_open = false;
  for (const Tap<R>& tap : taps) {
    const Bound<R> x = pixel_at(plane, tap.index);
    if (x.is_finite()) continue;
    const bool counts = real::abs(tap.weight) > tap.drift + tap.roundoff;
    if (counts && x.only_nan()) return x;
    is_open |= !counts || !x.is_point();
    ideal += tap.weight * x.ideal;
  }
  return is_open || real::isnan(ideal) ? Bound<R>::anything(kNaN) : Bound<R>::exact(ideal).or_nan();
}

// Any number would do, and one near the pixels makes the drift cost least.
template <class R>
R centre_of(const Taps<R>& taps, const Bound<R>* plane) {
  R total = 0, weights = 0;
  for (const Tap<R>& tap : taps) {
    total += real::abs(tap.weight) * pixel_at(plane, tap.index).ideal;
    weights += real::abs(tap.weight);
  }
  return total / weights;
}

template <class R>
Bound<R> blend(const Arithmetic<R>& m, const Taps<R>& taps, const Bound<R>* plane,
               int64_t sharing) {
  const R centre = centre_of(taps, plane);
  R ideal = 0, error = 0, magnitudes = 0, largest = 0;
  int64_t terms = 0;
  for (const Tap<R>& tap : taps) {
    const Bound<R> x = pixel_at(plane, tap.index);
    if (!x.is_finite()) return with_nonfinite_pixels(taps, plane);
    const R size = x.magnitude(), most = real::abs(tap.weight) + tap.drift + tap.roundoff;
    largest = real::max(largest, size);
    if (most == 0) continue;
    const R radius = real::max(x.hi - x.ideal, x.ideal - x.lo);
    ideal += tap.weight * x.ideal;
    error += most * radius + tap.drift * real::abs(x.ideal - centre) + tap.roundoff * size;
    magnitudes += most * size;
    terms += size > 0 ? 1 : 0;
  }
  const Grid<R>& narrowest = stores_stages(m) ? m.storage : m.step;
  const R steps = R(terms * sharing) * m.accumulator.u + kTermRoundings * m.step.u +
                  (stores_stages(m) ? kStores * m.storage.u : R(0));
  const R underflow = m.model.flush ? narrowest.min_normal : narrowest.tiny;
  error += m.cancellation_in(ideal, magnitudes);
  error += steps * (1 + steps) * magnitudes + R(terms * kTermRoundings) * underflow;
  const bool overflows = m.model.overflow && 4 * real::max(largest, magnitudes) > narrowest.max;
  if (overflows || !real::isfinite(error)) return Bound<R>::anything(ideal);
  return {ideal, ideal - error, ideal + error};
}

}  // namespace

template <class R>
Taps<R> taps_around(const Arithmetic<R>& m, const Filter<R>& filter, const Position<R>& at) {
  const R steepest = filter.mode == Mode::cubic ? 1.5 + real::abs(filter.cubic_a) : R(1);
  return window(m, filter, at, [&](Tap<R>& tap, const R& offset, const R& error) {
    tap.weight = height_at(filter, real::abs(offset));
    tap.drift = steepest * error;
  });
}

template <class R>
Taps<R> slope_taps_around(const Arithmetic<R>& m, const Filter<R>& filter, const Position<R>& at) {
  return window(m, filter, at, [&](Tap<R>& tap, const R& offset, const R& error) {
    const R t = real::abs(offset);
    tap.weight = offset < 0 ? -slope_at(filter, t) : slope_at(filter, t);
    if (filter.mode == Mode::cubic) tap.drift = (6 + 4 * real::abs(filter.cubic_a)) * error;
  });
}

template <class R>
Taps<R> candidates(const R& nearest, const R& first, const R& last) {
  Taps<R> taps;
  for (auto i = static_cast<int64_t>(first); R(i) <= last; ++i)
    taps.push_back({i, R(int{R(i) == nearest}), R(int{first < last})});
  return taps;
}

// If each k moves by e, then k / Σk moves by at most (e + |k / Σk|·Σe) / (Σk - Σe).
template <class R>
void normalise(const Arithmetic<R>& m, Taps<R>& taps) {
  R total = 0, magnitudes = 0, drifts = 0, roundoffs = 0;
  for (const Tap<R>& tap : taps) {
    total += tap.weight;
    magnitudes += real::abs(tap.weight);
    drifts += tap.drift;
    roundoffs += tap.roundoff;
  }
  roundoffs += R(std::ssize(taps) + 2) * m.working.u * magnitudes;
  const R least = total - drifts - roundoffs;
  for (Tap<R>& tap : taps) {
    tap.weight /= total;
    tap.drift = least > 0 ? (tap.drift + real::abs(tap.weight) * drifts) / least : R(kInfinity);
    tap.roundoff = least > 0 ? (tap.roundoff + real::abs(tap.weight) * roundoffs) / least : R(0);
  }
}

// A pair of linear weights may be t and 1 - t, for a t that has been stored.
template <class R>
void allow_for_storing(const Arithmetic<R>& m, const Filter<R>& filter, Taps<R>& taps) {
  // That difference cancels, so the ceiling on laxer models has its rounding too.
  if (!stores_stages(m) && !(m.model.is_16_bit() && m.model.cancellation > 0)) return;
  const bool is_pair = filter.mode == Mode::linear && filter.stretch == 1;
  const R least = m.model.flush ? m.storage.min_normal : m.storage.tiny;
  for (Tap<R>& tap : taps) {
    if (tap.roundoff == 0) continue;
    const R size = real::abs(tap.weight) + tap.drift + tap.roundoff;
    tap.roundoff += m.storage.u * (is_pair ? real::min(size + 0.5, 1) : size) + least;
  }
}

template <class R>
Taps<R> crossed(const Taps<R>& earlier, const Taps<R>& next, int64_t size) {
  Taps<R> taps;
  taps.reserve(earlier.size() * next.size());
  for (const Tap<R>& a : earlier) {
    const R moved_a = real::abs(a.weight) + a.drift;
    for (const Tap<R>& b : next) {
      const R moved_b = real::abs(b.weight) + b.drift;
      const bool is_outside = a.index == kOutside || b.index == kOutside;
      taps.push_back({is_outside ? kOutside : a.index * size + b.index, a.weight * b.weight,
                      a.drift * moved_b + real::abs(a.weight) * b.drift,
                      a.roundoff * (moved_b + b.roundoff) + moved_a * b.roundoff});
    }
  }
  return taps;
}

template <class R>
Bound<R> sample(const Arithmetic<R>& m, Mode mode, const Taps<R>& taps, const Bound<R>* plane,
                int64_t sharing) {
  return mode == Mode::nearest ? one_of_pixels(taps, plane) : blend(m, taps, plane, sharing);
}

template <class R>
void spread(const Arithmetic<R>& m, Mode mode, const Taps<R>& taps, const Bound<R>& upstream,
            int64_t first, Contributions<R>& gradient) {
  for (const Tap<R>& tap : taps) {
    if (tap.index == kOutside || upstream.is(0)) continue;
    Bound<R> term = upstream;
    if (mode != Mode::nearest) {
      const R error = tap.drift + tap.roundoff;
      const Bound<R> weight = real::isfinite(error)
                                  ? give_or_take(Bound<R>::exact(tap.weight), error)
                                  : Bound<R>::anything(tap.weight);
      term = m.rounded(m.exact_product(upstream, weight), kTermRoundings);
      if (stores_stages(m)) term = m.widened(term, kStores * m.storage.u, m.storage.tiny);
    } else if (taps.size() > 1) {
      term = tap.weight != 0 ? upstream.joined({}) : Bound<R>{}.joined(upstream);
    }
    gradient.add(first + tap.index, term);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define KERF_INSTANTIATE(R)                                                                       \
  template Taps<R> taps_around(const Arithmetic<R>&, const Filter<R>&, const Position<R>&);       \
  template Taps<R> slope_taps_around(const Arithmetic<R>&, const Filter<R>&, const Position<R>&); \
  template Taps<R> candidates(const R&, const R&, const R&);                                      \
  template void allow_for_storing(const Arithmetic<R>&, const Filter<R>&, Taps<R>&);              \
  template void normalise(const Arithmetic<R>&, Taps<R>&);                                        \
  template Taps<R> crossed(const Taps<R>&, const Taps<R>&, int64_t);                              \
  template Bound<R> sample(const Arithmetic<R>&, Mode, const Taps<R>&, const Bound<R>*, int64_t); \
  template void spread(const Arithmetic<R>&, Mode, const Taps<R>&, const Bound<R>&, int64_t,      \
                       Contributions<R>&);
// NOLINTEND(bugprone-macro-parentheses)
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf::resampling
