#include "numeric/functions.h"
#include "numeric/summation.h"
#include "ops/reductions/rows.h"

namespace kerf::rows {
namespace {

const Registration kL1Norm(
    along_rows({
        .name = "l1_norm",
        .aliases = {"ReduceL1", "reduce_l1", "asum"},
        .summary = "y = sum(|x|), along each row; the norm of nothing is 0",
        .long_sums = true,
        .notes = {{kNanClass, "a NaN makes the norm NaN"},
                  {kInfinities, "an infinity of either sign makes the norm +inf"}},
    }),
    []<class R>(Evaluation<R>& e) {
      reduce(e, [&](Line<R> x) { return sum(e.m, line_of(mapped(x, absolute<R>))); });
    },
    // dx = dy · sign(x), which kernels also compute as dy · x / |x|
    []<class R>(Evaluation<R>& e) {
      differentiate(e, [&](Line<R> x, const Bound<R>& y, const Bound<R>& dy) {
        const Bound<R> size = e.m.rounded(dy, 3);
        return mapped(x, [&](const Bound<R>& entry) {
          if (entry.may_nan) return Bound<R>::anything(kNaN);
          if (entry.contains(0)) return Bound<R>{}.joined(size).joined(-size);
          const Bound<R> dx = entry.lo > 0 ? size : -size;
          return y.is_finite() || entry.is_finite() ? dx : dx.or_nan();
        });
      });
    });

// The norm with no limit on the range of the squares, as kernels that scale them compute it.
template <class R>
Bound<R> scaled_norm(const Arithmetic<R>& m, Line<R> x) {
  Bound<R> squares;
  double terms = 0;
  bool has_nan = false, has_infinity = false;
  for (int64_t i = 0; i < x.size; ++i) {
    const Bound<R> size = absolute(x[i]);
    squares.may_nan |= size.may_nan;
    has_nan |= size.only_nan();
    if (size.only_nan() || size.is(0)) continue;
    has_infinity |= size.hi == kInfinity;
    squares.ideal += size.ideal * size.ideal;
    squares.lo += size.lo * size.lo;
    squares.hi += size.hi * size.hi;
    ++terms;
  }
  // hypot(inf, NaN) is inf.
  has_infinity |= m.model.overflow && real::sqrt(squares.hi) * 2 > m.step.max;
  if (has_nan) return Bound<R>::nan().joined(Bound<R>::exact(has_infinity ? kInfinity : kNaN));
  if (terms == 0) return squares;
  // Each term is divided by the scale and squared: five roundings. A running scale, as in LAPACK,
  // costs the sum as much again for each term, and a chain of hypots less.
  const R error = (terms - 1) * (m.accumulator.u + 6 * m.working.u) + 6 * m.step.u;
  squares = m.widened(squares, error * (1 + error), 0);
  const Bound<R> root{real::sqrt(squares.ideal), real::sqrt(squares.lo), real::sqrt(squares.hi),
                      squares.may_nan};
  return m.rounded(m.widened(root, m.function_relative_error(), terms * m.working.tiny));
}

template <class R>
Bound<R> l2_norm(const Arithmetic<R>& m, Line<R> x) {
  Bound<R> y = scaled_norm(m, x);
  if (!m.model.overflow) return y;
  const Bounds<R> sizes = mapped(x, absolute<R>);
  return y.joined(sqrt(m, dot(m, line_of(sizes), line_of(sizes))));
}

// dx = dy · x / y, in any order
template <class R>
Bounds<R> l2_gradient(const Arithmetic<R>& m, Line<R> x, const Bound<R>& y, const Bound<R>& dy) {
  if (!all_finite(x)) return no_derivative(x);
  const Bound<R> scale = m.div(dy, y);
  return mapped(x, [&](const Bound<R>& entry) {
    // At the origin the slope depends on the direction.
    if (y.is(0)) return Bound<R>{}.joined(dy).joined(-dy).or_nan();
    const Bound<R> dx =
        m.mul(dy, m.div(entry, y)).joined(m.mul(entry, scale)).joined(m.div(m.mul(dy, entry), y));
    // Autograd multiplies dy / 2y, which is 0 once the squares overflow, by 2x, which may too.
    if (m.model.overflow && absolute(entry).hi * 2 > m.step.max)
      return Bound<R>::anything(dx.ideal);
    if (dx.is_finite() || !m.model.overflow) return entry.is(0) ? dx : m.rounded(dx, 2);
    return Bound<R>::anything(dx.ideal);
  });
}

const Registration kL2Norm(
    along_rows({
        .name = "l2_norm",
        .aliases = {"ReduceL2", "reduce_l2", "nrm2", "vector_norm", "reduce_euclidean_norm"},
        .summary = "y = sqrt(sum(x²)), along each row; the norm of nothing is 0",
        .long_sums = true,
        .notes = {{kNanClass, "a NaN makes the norm NaN, though beside an infinity +inf passes"},
                  {kInfinities, "an infinity of either sign makes the norm +inf"},
                  {kHuge, "squares that leave the range are an `overflow` warning"}},
        .thresholds =
            [](const FloatFormat& format) {
              return std::vector{std::sqrt(format.max()), std::sqrt(format.min_normal()),
                                 std::sqrt(format.min_subnormal())};
            },
    }),
    []<class R>(Evaluation<R>& e) {
      const Arithmetic<R> m = composite(e.m);
      reduce(e, [&](Line<R> x) { return l2_norm(m, x); });
    },
    []<class R>(Evaluation<R>& e) {
      const Arithmetic<R> m = composite(e.m);
      differentiate(e, [&](const auto&... row) { return l2_gradient(m, row...); });
    });

}  // namespace
}  // namespace kerf::rows
