#include "numeric/long_product.h"
#include "ops/reductions/rows.h"

namespace kerf::rows {
namespace {

// dx = dy · the product of the other entries. Where no entry is 0 kernels divide it out of the
// stored result, which is only right while that is a normal number.
template <class R>
Bounds<R> prod_gradient(const Arithmetic<R>& m, Line<R> x, const Bound<R>& y, const Bound<R>& dy) {
  if (!all_finite(x)) return no_derivative(x);
  std::vector<LongProduct<R>> after(x.size);
  for (int64_t i = x.size - 1; i > 0; --i) (after[i - 1] = after[i]) *= {m, x[i]};
  const R size = real::abs(y.ideal);
  const bool may_divide =
      m.model.overflow || (size >= m.storage.min_normal && size <= m.storage.max);
  Bounds<R> dx(x.size);
  LongProduct<R> before(m, dy);
  for (int64_t i = 0; i < x.size; ++i) {
    dx[i] = (after[i] *= before).bound(m);
    // The products before and after the entry, and the product of those, may each be stored.
    const R stores = m.model.rounding == Rounding::once ? R(0) : 3 * m.storage.u;
    if (!dx[i].is(0)) dx[i] = m.widened(dx[i], stores, underflow_error(m, m.step));
    if (may_divide && x[i].ideal != 0) {
      dx[i] = dx[i].joined(m.div(m.mul(dy, y), x[i])).joined(m.mul(dy, m.div(y, x[i])));
    }
    // As in chain(): nothing is asked where a slope that kernels form first does not fit.
    if (dy.contains(0) && !(size <= m.storage.max * real::abs(x[i].ideal))) dx[i].may_nan = true;
    before *= {m, x[i]};
  }
  return dx;
}

const Registration kProd(
    wrapping(along_rows({
        .name = "prod",
        .aliases = {"ReduceProd", "reduce_prod", "product"},
        .summary = "y = the product of each row, in any order; the product of nothing is 1",
        .notes = {{kNanClass, "a NaN makes the product NaN"},
                  {kInfinities, "an infinity makes the product infinite, or NaN beside a zero"},
                  {kHuge, "a partial product that leaves the range is an `overflow` warning"}},
        .conform = keep_products_in_range,
    })),
    []<class R>(Evaluation<R>& e) {
      reduce(e, [&](Line<R> x) {
        LongProduct<R> product;
        for (int64_t i = 0; i < x.size; ++i) product *= {e.m, x[i]};
        return product.bound(e.m);
      });
    },
    []<class R>(Evaluation<R>& e) {
      const Arithmetic<R> m = composite(e.m);
      differentiate(e, [&](const auto&... row) { return prod_gradient(m, row...); });
    });

}  // namespace
}  // namespace kerf::rows
