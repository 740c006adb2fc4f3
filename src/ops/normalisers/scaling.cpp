#include "ops/normalisers/scaling.h"

#include "numeric/summation.h"

namespace kerf {

template <class R>
Bound<R> sum_of_squares(const Arithmetic<R>& m, Line<R> x) {
  Bound<R> total;
  R largest = 0;
  double terms = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    if (x[i].only_nan()) return Bound<R>::nan();
    if (x[i].is(0)) continue;
    const Bound<R> size = size_of_bound(x[i]);
    total.ideal += size.ideal * size.ideal;
    total.lo += size.lo * size.lo;
    total.hi += size.hi * size.hi;
    total.may_nan |= !size.is_finite();
    largest = real::max(largest, size.lo);
    ++terms;
  }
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
Bound<R> scaled_by(const Arithmetic<R>& m, const Bound<R>& value, const Bound<R>& scale,
                   const Bound<R>& gain) {
  Bound<R> fused = m.mul(value, scale, gain);
  if (m.model.rounding == Rounding::once) return fused;
  return fused.joined(m.mul(m.handed_on(m.mul(value, m.handed_on(scale))), gain));
}

template <class R>
Bounds<R> normalised(const Arithmetic<R>& m, const Scaled<R>& x) {
  const Bound<R> scale = m.handed_on(x.scale);
  Bounds<R> z(x.values.size());
  for (size_t i = 0; i < z.size(); ++i) z[i] = m.handed_on(m.mul(x.values[i], scale));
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
  const bool excused = gradient_leaves_range(m, x, g);
  // The Jacobian's terms off the diagonal have this much from `common` and `along` already.
  const R share = jacobian_error(m, g);
  Bounds<R> dx(g.size);
  for (int64_t i = 0; i < g.size; ++i) {
    // Each term rounds twice more, for kernels that scale the terms before they add them.
    const Bound<R> direct =
        give_or_take(m.sub(m.rounded(g[i], 2), m.rounded(common, 2)), share * g[i].magnitude());
    const Bound<R> through_scale = m.handed_on(m.rounded(m.mul(z[i], along), 2));
    dx[i] = m.rounded(m.mul(scale, m.sub(direct, through_scale)), 2);
    if (!dx[i].is(0)) dx[i] = give_or_take(dx[i], 3 * underflow_error(m));
    dx[i] = excused ? Bound<R>::anything(dx[i].ideal) : finite_or_open(dx[i]);
  }
  return dx;
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define KERF_INSTANTIATE(R)                                                             \
  template Bound<R> sum_of_squares(const Arithmetic<R>&, Line<R>);                      \
  template Bound<R> scaled_by(const Arithmetic<R>&, const Bound<R>&, const Bound<R>&,   \
                              const Bound<R>&);                                         \
  template Bounds<R> normalised(const Arithmetic<R>&, const Scaled<R>&);                \
  template bool gradient_leaves_range(const Arithmetic<R>&, const Scaled<R>&, Line<R>); \
  template Bounds<R> scaling_gradient(const Arithmetic<R>&, const Scaled<R>&, Line<R>,  \
                                      const Bound<R>&, const Bound<R>&);
// NOLINTEND(bugprone-macro-parentheses)
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
