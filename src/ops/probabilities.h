#pragma once

#include <string>

#include "ops/families.h"

// Ops that turn each row of scores into probabilities.
namespace kerf {

inline Signature row_distribution(Signature signature) {
  signature.outputs = {{"y", {"rows", "cols"}}};
  signature.conventions = {
      {signature.name + ".masked_row",
       {"nan", "zero"},
       2,
       "the result for a row of nothing but -inf"},
      {signature.name + ".infinite",
       {"nan", "limit"},
       2,
       "for a row with +inf: NaN there and NaN or 0 elsewhere, or all the weight there"},
  };
  signature.notes = {
      {kNanClass, "a NaN among the scores leaves the row undefined, and must show"},
      {kPositiveInfinity, "an entry of +inf is NaN or takes all the weight"},
      {kNegativeInfinity, "an entry of -inf has no weight, like any very negative one"},
      {kHuge, "only the differences between scores matter, however large the scores are"},
  };
  signature.validity = [](const Case& c, const Choices&) -> Validity {
    if (!has_empty_rows(c)) return {};
    return {Demand::compute_or_warn, "empty-axis", "an empty axis gives an empty result"};
  };
  return along_rows(std::move(signature));
}

// Whether a row has a largest entry that is finite, and no NaN.
template <class R>
bool has_finite_max(Line<R> x) {
  bool found = false;
  for (int64_t i = 0; i < x.size; ++i) {
    if (x[i].may_nan || x[i].hi == kInfinity) return false;
    found |= x[i].lo > -kInfinity;
  }
  return found;
}

// Whether a score is surely finite, surely one infinity, or surely NaN.
template <class R>
bool is_of_one_kind(const Bound<R>& score) {
  return score.is_finite() || score.is_point() || score.only_nan();
}

// The answer for a row without a finite maximum. `beside_nan` is for the numbers in a row with NaN.
template <class R>
Bounds<R> degenerate_distribution(const Choices& choices, const std::string& op, Line<R> x,
                                  const Bound<R>& beside_nan) {
  using B = Bound<R>;
  int64_t nans = 0, infinite = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    nans += int{x[i].only_nan()};
    infinite += int{x[i].is(kInfinity)};
    if (!is_of_one_kind(x[i])) return Bounds<R>(x.size, B::anything(kNaN));
  }
  const B nan_or_zero = B::nan().joined(B::exact(0));
  const auto answer = [&](const B& score) {
    if (nans > 0) {
      const B y = score.only_nan() ? B::nan() : beside_nan;
      return score.is(-kInfinity) || infinite > 0 ? y.joined(nan_or_zero) : y;
    }
    if (infinite == 0) return choices.is(op + ".masked_row", "zero") ? B::exact(0) : B::nan();
    if (choices.is(op + ".infinite", "nan")) return score.is(kInfinity) ? B::nan() : nan_or_zero;
    return B::exact(score.is(kInfinity) ? R(1) / R(infinite) : R(0));
  };
  Bounds<R> y(x.size);
  for (int64_t i = 0; i < x.size; ++i) y[i] = answer(x[i]);
  return y;
}

// What the probabilities may add up to: their own bounds, or the eighth that a laxer model may
// grant. Results that are flushed may be missing.
template <class R>
RowTotal<R> total_of(const Arithmetic<R>& m, int64_t row, const Bounds<R>& p) {
  using steps::AddShare;
  const auto sums = fold<R>(AddShare(), std::ssize(p), line_of(p), Same{m.storage.min_normal});
  return {row, real::min(sums[AddShare::kLow], 0.875 - sums[AddShare::kSubnormal]),
          real::max(sums[AddShare::kHigh], 1.125)};
}

// Applies `distribution` to the rows that have a finite maximum, and the conventions to the rest.
template <class R, class Function>
void distribute_rows(Evaluation<R>& e, const std::string& op, const Bound<R>& beside_nan,
                     Function distribution) {
  const BoundTensor<R>& x = e.in[0];
  BoundTensor<R>& y = e.out[0];
  for (int64_t row = 0; row < x.rows() && x.cols() > 0; ++row) {
    const bool regular = has_finite_max(x.row(row));
    const Bounds<R> p = regular ? distribution(x.row(row))
                                : degenerate_distribution(e.choices, op, x.row(row), beside_nan);
    for (size_t i = 0; Bound<R> & share : y.row_to_fill(row)) {
      share = p[i++];
      if (!regular && !share.may_nan) share = e.m.rounded(share, 2);
    }
    if (regular) y.totals.push_back(total_of(e.m, row, p));
  }
}

enum class Shift : uint8_t { by_max, by_max_or_mean };

// Autograd also differentiates a kernel's shift of the row. What flows back through it is the sum
// of the row's gradients less its exact value, so all their errors and the sum's own. It goes to
// the largest entries, or for a shift by the mean to all alike, where a zero is then only accurate
// absolutely.
template <class R>
void allow_for_shift(Evaluation<R>& e, int64_t row, Shift shift) {
  const Line<R> x = e.in[0].row(row);
  BoundTensor<R>& dx = e.in_grad[0];
  R residue = 0, magnitudes = 0, largest = -kInfinity, terms = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    const Bound<R>& slope = dx.at(row, i);
    largest = real::max(largest, x[i].lo);
    if (!slope.is_finite() || slope.is(0)) continue;
    // A doubtful entry's width is a choice of support, and no error.
    if (shift == Shift::by_max) residue += (slope.hi - slope.lo) / 2;
    magnitudes +=
        slope.magnitude() + (shift == Shift::by_max ? R(0) : e.out_grad[0].at(row, i).magnitude());
    terms += 1;
  }
  residue += (terms + 3) * e.m.accumulator.u * magnitudes;
  for (int64_t i = 0; i < x.size; ++i) {
    const bool shares = shift == Shift::by_max_or_mean && e.m.model.tail && x[i].is_finite();
    if (x[i].hi < largest && !shares) continue;
    const R reach = x[i].hi < largest ? residue / R(x.size) : residue;
    dx.at(row, i).lo -= reach;
    dx.at(row, i).hi += reach;
  }
}

// For the rows without a finite maximum, which have no derivative.
template <class R>
void leave_row_open(BoundTensor<R>& gradient, int64_t row) {
  for (int64_t i = 0; i < gradient.cols(); ++i) gradient.at(row, i) = Bound<R>::anything(kNaN);
}

}  // namespace kerf
