#include "ops/normalisers/scaling.h"

#include "numeric/summation.h"
#include "ops/normalisers/scaling_steps.h"

namespace kerf {

template <class R>
Bound<R> sum_of_squares(const Arithmetic<R>& m, Line<R> x) {
  using Add = steps::AddSquareOfSize;
  const auto sums = fold<R>(Add(), x.size, x);
  if (sums[Add::kOnlyNan] > 0) return Bound<R>::nan();
  Bound<R> total{sums[Add::kIdeal], sums[Add::kLow], sums[Add::kHigh], sums[Add::kNotFinite] > 0};
  const R &largest = sums.largest, &terms = sums[Add::kTerms];
  if (terms == 0) return total;
  // The sum; and for each term a division, which the square doubles, and the square.
  const R per_term = 5 * m.step.u;
  const R rounding = (terms - 1) * m.accumulator.u + per_term;
  total = m.widened(total, rounding * (1 + per_term), 0);
  // However narrow the accumulator, a sum of squares is no less than its largest term.
  total.lo = real::max(total.lo, largest * largest * (1 - per_term));

  const Grid<R>& narrower = m.step.u > m.accumulator.u ? m.step : m.accumulator;
  if (m.model.overflow || m.model.flush) {
    // A mean may be formed term by term, so a square underflows up to x.size times sooner.
    const R each = m.model.flush ? narrower.min_normal : narrower.tiny / 2;
    total = m.widened(total, 0, (terms + 1) * R(x.size) * each);
  }
  if (m.model.overflow && total.hi > narrower.max) return {total.ideal, total.lo, kInfinity, true};
  return total;
}

template <class R>
Bounds<R> normalised(const Arithmetic<R>& m, const Scaled<R>& x) {
  const Bound<R> scale = m.handed_on(x.scale);
  Bounds<R> z(x.values.size());
  map_bounds(m, steps::Product{.is_handed_on = true}, z, line_of(x.values), Same{scale});
  return z;
}

// Kernels multiply g by n, by the values up to twice and by the scale up to three times, in any
// order, and add up the set.
template <class R>
bool gradient_leaves_range(const Arithmetic<R>& m, const Scaled<R>& x, Line<R> g) {
  if (!m.model.overflow) return false;
  R total = 0, spread = 0, least_total = 0, least_spread = 0, along = 0;
  for (int64_t i = 0; i < g.size; ++i) {
    total += g[i].magnitude();
    spread = real::max(spread, x.values[i].magnitude());
    least_total += real::abs(g[i].ideal);
    along += real::abs(g[i].ideal * x.values[i].ideal);
    least_spread = real::max(least_spread, real::abs(x.values[i].ideal));
  }
  const R n = g.size;
  const R cube = x.scale.ideal * x.scale.ideal * x.scale.ideal;
  const R most = real::max(total, 1) * n * real::max(spread, 1) * real::max(cube, 1);
  const R small = real::min(least_spread > 0 ? least_spread : R(1), 1);
  // Σ g·x is far below Σ g · max x where g picks out a small entry.
  const R weighted = real::min(real::min(least_total, 1) * small, along > 0 ? along : R(1));
  const R least = weighted / n * real::min(cube, 1) * small;
  // With the mean folded into a bias, g and then the slope multiply the entries themselves.
  const R folded = total * real::max(spread * cube, 1) * x.offset;
  return real::max(most, folded) > m.step.max || (least > 0 && least < m.step.min_normal);
}

template <class R>
Bounds<R> scaling_gradient(const Arithmetic<R>& m, const Scaled<R>& x, Line<R> g,
                           const Bound<R>& weight, const Bound<R>& common) {
  const Bounds<R> z = normalised(m, x);
  const Bound<R> scale = m.handed_on(x.scale);
  // Kernels that weigh the terms before they add them can lose each to underflow.
  Bound<R> along = weight.is(0) ? weight : m.mul(dot(m, g, line_of(z)), weight);
  if (!along.is(0)) along = give_or_take(along, R(g.size) * underflow_error(m));
  Bounds<R> dx(g.size);
  map_bounds(m, steps::ScalingGradient<R>{jacobian_error(m, g)}, dx, g, line_of(z), Same{scale},
             Same{m.rounded(common, 2)}, Same{along});
  if (!gradient_leaves_range(m, x, g)) return dx;
  for (Bound<R>& slope : dx) slope = Bound<R>::anything(slope.ideal);
  return dx;
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define KERF_INSTANTIATE(R)                                                             \
  template Bound<R> sum_of_squares(const Arithmetic<R>&, Line<R>);                      \
  template Bounds<R> normalised(const Arithmetic<R>&, const Scaled<R>&);                \
  template bool gradient_leaves_range(const Arithmetic<R>&, const Scaled<R>&, Line<R>); \
  template Bounds<R> scaling_gradient(const Arithmetic<R>&, const Scaled<R>&, Line<R>,  \
                                      const Bound<R>&, const Bound<R>&);
// NOLINTEND(bugprone-macro-parentheses)
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
