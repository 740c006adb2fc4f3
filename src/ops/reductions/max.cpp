#include "ops/families.h"

namespace kerf {
namespace {

// The largest of the numbers in a row. Only NaN if there are none.
template <class R>
Bound<R> largest_number(Line<R> x) {
  Bound<R> largest = Bound<R>::exact(-kInfinity);
  bool found = false;
  for (int64_t i = 0; i < x.size; ++i) {
    if (x[i].only_nan()) continue;
    found = true;
    largest.ideal = real::max(largest.ideal, x[i].ideal);
    largest.hi = real::max(largest.hi, x[i].hi);
    if (!x[i].may_nan) largest.lo = real::max(largest.lo, x[i].lo);
  }
  return found ? largest : Bound<R>::nan();
}

template <class R>
int64_t count_nans(Line<R> x, bool surely) {
  int64_t count = 0;
  for (int64_t i = 0; i < x.size; ++i) count += (surely ? x[i].only_nan() : x[i].may_nan) ? 1 : 0;
  return count;
}

template <class R>
Bound<R> row_max(const Evaluation<R>& e, Line<R> x) {
  const DType dtype = e.m.model.storage;
  Bound<R> identity = Bound<R>::exact(is_float(dtype) ? R(-kInfinity) : R(lowest_integer(dtype)));
  if (x.size == 0) return identity;
  Bound<R> largest = largest_number(x);
  if (count_nans(x, false) == 0) return largest;
  // With every entry ignored, what is left is the NaN or the start value.
  if (e.choices.is("max.nan", "ignore"))
    return largest.only_nan() ? largest.joined(identity) : largest;
  return count_nans(x, true) > 0 ? Bound<R>::nan() : largest.or_nan();
}

// Tied entries may share the upstream gradient in any way.
template <class R>
void max_backward(Evaluation<R>& e) {
  BoundTensor<R>& dx = e.in_grad[0];
  for (int64_t row = 0; row < dx.rows() && dx.cols() > 0; ++row) {
    const Line<R> x = e.in[0].row(row);
    const Bound<R> largest = largest_number(x);
    const Bound<R>& dy = e.out_grad[0][row];
    if (count_nans(x, false) > 0 || !largest.is_finite()) {
      for (int64_t i = 0; i < x.size; ++i) dx.at(row, i) = Bound<R>::anything(kNaN);
      continue;
    }
    double ties = 0;
    for (int64_t i = 0; i < x.size; ++i) ties += x[i].hi >= largest.lo ? 1 : 0;
    for (int64_t i = 0; i < x.size; ++i) {
      if (x[i].hi < largest.lo) continue;
      dx.at(row, i) = ties == 1 ? dy : Bound<R>::exact(dy.ideal / ties).joined(dy).joined({});
    }
    // Each share is a quotient, by a count that may itself be rounded, and is then stored.
    const R lost = e.m.model.flush ? e.m.storage.min_normal : e.m.storage.tiny;
    const Bound<R> total = e.m.widened(dy, 4 * e.m.storage.u, ties * lost);
    if (ties > 1) dx.totals.push_back({row, total.lo, total.hi});
  }
}

const Registration kMax(
    along_rows({
        .name = "max",
        .aliases = {"ReduceMax", "reduce_max", "amax"},
        .formula = "y = the largest entry of each row",
        .dtypes = numeric_dtypes(),
        .selects = true,
        .conventions =
            {{"max.nan", {"propagate", "ignore"}, 2, "whether a NaN makes the result NaN"}},
        .notes = {{kNanClass,
                   "with a NaN the result is NaN or the largest number, never a third value"},
                  {kInfinities, "infinities compare like any other number"}},
        .validity = [](const Case& c, const Choices&) -> Validity {
          if (!has_empty_rows(c)) return {};
          return {Demand::optional, "empty-axis",
                  "the max of nothing is -inf (the lowest integer), or a refusal"};
        },
    }),
    []<class R>(Evaluation<R>& e) {
      for (int64_t row = 0; row < e.in[0].rows(); ++row)
        e.out[0][row] = row_max(e, e.in[0].row(row));
    },
    []<class R>(Evaluation<R>& e) { max_backward(e); });

// The positions that may hold a row's maximum, in order.
template <class R>
std::vector<int64_t> winners(const Choices& choices, Line<R> x) {
  const Bound<R> largest = largest_number(x);
  const bool nan_first = choices.is("argmax.nan", "first");
  const bool nan_wins = largest.only_nan() || (nan_first && count_nans(x, true) > 0);
  // With every entry ignored, any position is as good as another.
  const bool any_tie = choices.is("argmax.ties", "any") || (largest.only_nan() && !nan_first);
  const bool backwards = choices.is("argmax.ties", "last");
  std::vector<int64_t> found;
  for (int64_t step = 0; step < x.size; ++step) {
    const int64_t i = backwards ? x.size - 1 - step : step;
    const bool as_number = !nan_wins && !x[i].only_nan() && x[i].hi >= largest.lo;
    if (!as_number && !(x[i].may_nan && (nan_wins || nan_first))) continue;
    found.push_back(i);
    const bool unbeatable = nan_wins ? x[i].only_nan() : x[i].lo >= largest.hi;
    if (unbeatable && !any_tie) break;
  }
  return found;
}

const Registration kArgMax(
    along_rows({
        .name = "argmax",
        .aliases = {"arg_max"},
        .formula = "y = the position of the largest entry of each row",
        .dtypes = numeric_dtypes(),
        .outputs = {{"y", {"rows"}, DType::i64}},
        .selects = true,
        .conventions =
            {{"argmax.nan", {"first", "ignore"}, 2, "whether a NaN ranks above every number"},
             {"argmax.ties", {"any", "first", "last"}, 1, "which of equal entries wins"}},
        .notes = {{kNanClass, "with a NaN the result is a NaN's position, or the largest number's"},
                  {kInfinities, "infinities compare like any other number"}},
        .validity = [](const Case& c, const Choices&) -> Validity {
          if (!has_empty_rows(c)) return {};
          return {c.operands[0].shape()[0] > 0 ? Demand::refuse : Demand::optional, "empty-axis",
                  "an empty row has no position to give, so it must be refused"};
        },
    }),
    []<class R>(Evaluation<R>& e) {
      BoundTensor<R>& y = e.out[0];
      for (int64_t row = 0; row < e.in[0].rows() && e.in[0].cols() > 0; ++row) {
        y.one_of.add(winners(e.choices, e.in[0].row(row)));
        y.set_integer(row, y.one_of.of(row).front());
      }
    });

}  // namespace
}  // namespace kerf
