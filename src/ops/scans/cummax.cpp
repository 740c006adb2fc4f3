#include "numeric/prefix_sums.h"
#include "numeric/summation.h"
#include "ops/scans/scans.h"

namespace kerf::rows {
namespace {

template <class R>
Bounds<R> running_max(Line<R> x, bool ignore_nan) {
  Bound<R> largest = Bound<R>::exact(-kInfinity);
  bool sure_number = false, sure_nan = false, may_nan = false;
  return mapped(x, [&](const Bound<R>& entry) {
    sure_number |= !entry.may_nan;
    sure_nan |= entry.only_nan();
    may_nan |= entry.may_nan;
    largest.ideal = real::max(largest.ideal, entry.ideal);
    largest.hi = real::max(largest.hi, entry.hi);
    if (!entry.may_nan) largest.lo = real::max(largest.lo, entry.lo);
    if (sure_nan && !ignore_nan) return Bound<R>::nan();
    // With every entry so far ignored, what is left is the NaN or the start value.
    return (ignore_nan ? !sure_number : may_nan) ? largest.or_nan() : largest;
  });
}

// From one entry that surely is a new maximum up to the next. The first gets the upstream gradients
// up to the first entry that ties with it. Each later one may go to any tied entry before it.
template <class R>
void route_plateau(const Arithmetic<R>& m, Line<R> x, Line<R> y, Line<R> dy, Bound<R>* dx) {
  const auto ties = [&](int64_t i) { return x[i].hi >= y[i - 1].lo; };
  int64_t alone = 1;
  while (alone < x.size && !ties(alone)) ++alone;
  Bounds<R> shares = mapped(dy, [](const Bound<R>& upstream) { return upstream; });
  for (int64_t i = alone; i < x.size; ++i) shares[i] = shares[i].joined({});
  dx[0] = sum(m, line_of(shares));
  if (alone == x.size) return;
  const Bounds<R> later = prefix_sums(m, reversed(line_of(shares)));
  for (int64_t i = alone; i < x.size; ++i) {
    if (ties(i)) dx[i] = Bound<R>{}.joined(later[x.size - 1 - i]);
  }
}

template <class R>
Bounds<R> cummax_gradient(const Arithmetic<R>& m, Line<R> x, Line<R> dy) {
  if (count_nans(x, false) > 0) return no_derivative(x);
  const Bounds<R> y = running_max(x, false);
  Bounds<R> dx(x.size);
  for (int64_t first = 0, end = 1; first < x.size; first = end++) {
    while (end < x.size && x[end].lo <= y[end - 1].hi) ++end;
    route_plateau(m, part_of(x, first, end), part_of(line_of(y), first, end),
                  part_of(dy, first, end), &dx[first]);
  }
  return dx;
}

const Registration kCumMax(
    scan(
        {
            .name = "cummax",
            .aliases = {"cumulative_max"},
            .summary = "y[i] = the largest of x[0], ..., x[i] along each row",
            .dtypes = numeric_dtypes(),
            .selects = true,
            .conventions = {max_nan()},
            .notes = {{kNanClass, "a NaN makes every later result NaN, or is skipped"},
                      {kInfinities, "infinities compare like any other number"}},
        },
        Exclusive::never),
    []<class R>(Evaluation<R>& e) {
      Scan<R>(e, Exclusive::never).forward(-kInfinity, [&](Line<R> x) {
        return running_max(x, count_nans(x, false) > 0 && e.choices.is("max.nan", "ignore"));
      });
    },
    []<class R>(Evaluation<R>& e) {
      Scan<R>(e, Exclusive::never).backward([&](Line<R> x, Line<R> /*y*/, Line<R> dy) {
        return cummax_gradient(e.m, x, dy);
      });
      for (int64_t row = 0; row < e.in[0].rows() && e.in[0].cols() > 0; ++row) {
        conserve_gradient(e, row, e.out_grad[0].row(row));
      }
    });

}  // namespace
}  // namespace kerf::rows
