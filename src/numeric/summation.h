#pragma once

#include "numeric/arithmetic.h"

// Sums whose bounds hold for every order of addition, with or without FMA. Integers wrap at 64
// bits, and again when they are stored.
namespace kerf {

template <class R>
Bound<R> sum(const Arithmetic<R>& m, Line<R> x);

template <class R>
Bound<R> dot(const Arithmetic<R>& m, Line<R> a, Line<R> b);

// Of each row with each column, row by row.
template <class R>
Bounds<R> dots(const Arithmetic<R>& m, const std::vector<Line<R>>& rows,
               const std::vector<Line<R>>& columns);

template <class R>
Bound<R> mean(const Arithmetic<R>& m, Line<R> x);

// A sum that is built up in its output, so that each partial sum is rounded to the dtype.
template <class R>
Bound<R> sum_in_place(const Arithmetic<R>& m, const Bounds<R>& terms) {
  if (terms.size() <= 2 || !m.model.is_16_bit()) return sum(m, line_of(terms));
  Model in_place = m.model;
  in_place.native_accumulator = true;
  return sum(Arithmetic<R>(in_place), line_of(terms));
}

// A backward pass may add up dy[c] · J[c][j] for each c, where a formula sums dy once and scales
// that. No term is then exact: each has three roundings, and meets up to n - 1 additions. This is
// their error as a share of the terms' magnitudes, for the n entries of dy that are not 0.
template <class R>
R jacobian_error(const Arithmetic<R>& m, Line<R> dy) {
  double terms = 0;
  for (int64_t i = 0; i < dy.size; ++i) terms += dy[i].is(0) ? 0 : 1;
  return terms < 2 ? R(0) : (terms - 1) * m.accumulator.u + 3 * m.step.u;
}

template <class R>
R sum_of_magnitudes(Line<R> x) {
  R total = 0;
  for (int64_t i = 0; i < x.size; ++i) total += x[i].magnitude();
  return total;
}

}  // namespace kerf
