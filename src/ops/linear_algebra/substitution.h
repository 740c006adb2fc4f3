#pragma once

#include "ops/linear_algebra/products.h"

// Intervals that are carried through a substitution grow exponentially. So these bounds start from
// the backward error, which holds for every order and blocking, and map it through the ideal
// inverse. docs/bounds/linear_algebra.md has the derivations.
namespace kerf {

// A square matrix of plain numbers, which starts as zeros.
template <class R>
class Square {
 public:
  explicit Square(int64_t size) : size_(size), values_(size * size) {}

  int64_t size() const { return size_; }
  R& operator()(int64_t i, int64_t j) { return values_[i * size_ + j]; }
  const R& operator()(int64_t i, int64_t j) const { return values_[i * size_ + j]; }

  Square transposed() const {
    Square result(size_);
    for (int64_t i = 0; i < size_ * size_; ++i) result(i % size_, i / size_) = values_[i];
    return result;
  }
  Square magnitudes() const {
    Square result = *this;
    for (R& value : result.values_) value = real::abs(value);
    return result;
  }
  Square operator*(const Square& other) const {
    Square result(size_);
    for (int64_t i = 0; i < size_; ++i) {
      for (int64_t p = 0; p < size_; ++p) {
        const R& factor = (*this)(i, p);
        if (factor == 0) continue;
        for (int64_t j = 0; j < size_; ++j) result(i, j) += factor * other(p, j);
      }
    }
    return result;
  }
  // Of the lower triangle.
  Square inverse() const {
    Square result(size_);
    for (int64_t i = 0; i < size_; ++i) {
      result(i, i) = 1;
      for (int64_t p = 0; p < i; ++p) {
        const R& factor = (*this)(i, p);
        for (int64_t j = 0; j <= p && factor != 0; ++j) result(i, j) -= factor * result(p, j);
      }
      for (int64_t j = 0; j <= i; ++j) result(i, j) /= (*this)(i, i);
    }
    return result;
  }

 private:
  int64_t size_;
  std::vector<R> values_;
};

template <class R>
R radius_of(const Bound<R>& x) {
  return real::max(x.hi - x.ideal, x.ideal - x.lo);
}

template <class R>
Bound<R> around(const R& ideal, const R& radius) {
  return {ideal, ideal - radius, ideal + radius};
}

// What a kernel may lose in (c - Σ a·b) / d, as a change of the terms.
template <class R>
struct SubstitutionErrors {
  explicit SubstitutionErrors(const Arithmetic<R>& m) {
    // A blocked kernel stores partial sums between its ops.
    const Grid<R>& grid = m.model.rounding == Rounding::once ? m.accumulator : m.storage;
    u = grid.u;
    underflow = m.model.flush ? grid.min_normal * m.model.scale : grid.tiny / 2;
    max = grid.max;
    if (m.model.storage == DType::f32) inexact_units = 2 * m.model.factor_error * m.model.scale;
    if (m.model.approximate) inexact_units += m.function_relative_error();
  }

  // One rounding for each addition, one for a product and two for the division, compounded.
  R relative(int64_t terms, const R& further = 0) const {
    const R first_order = R(terms + 2) * u + inexact_units + further;
    return first_order * (1 + first_order);
  }

  R u, underflow, max;
  R inexact_units = 0;  // factors of reduced precision, and approximate reciprocals
};

// The x for which lower · x = b, row-major. Only the lower triangle is read.
template <class R>
Bounds<R> forward_substitution(const Arithmetic<R>& m, MatrixView<R> lower, MatrixView<R> b);

}  // namespace kerf
