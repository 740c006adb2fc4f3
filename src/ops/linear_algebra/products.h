#pragma once

#include "ops/evaluation.h"

// Matrix products, whose bounds hold for any order of addition and any tiling.
namespace kerf {

// A view of bounds that something else owns.
template <class R>
struct MatrixView {
  const Bound<R>* first = nullptr;
  int64_t rows = 0, cols = 0;
  int64_t row_stride = cols, col_stride = 1;

  const Bound<R>& at(int64_t i, int64_t j) const { return first[i * row_stride + j * col_stride]; }
  Line<R> row(int64_t i) const { return {cols > 0 ? &at(i, 0) : first, cols, col_stride}; }
  MatrixView transposed() const { return {first, cols, rows, col_stride, row_stride}; }
};

// A vector is one column.
template <class R>
MatrixView<R> as_matrix(const BoundTensor<R>& x) {
  return {x.values.data(), x.rows(), x.shape.rank() > 1 ? x.cols() : 1};
}

// a · b, row-major.
template <class R>
Bounds<R> matrix_product(const Arithmetic<R>& m, MatrixView<R> a, MatrixView<R> b);

// alpha · a · b + beta · c, where an empty c adds nothing. Alpha may be applied to either factor,
// to partial sums or to the total, and c may start the accumulator.
template <class R>
Bounds<R> scaled_product(const Arithmetic<R>& m, const Bound<R>& alpha, MatrixView<R> a,
                         MatrixView<R> b, const Bound<R>& beta, const Bounds<R>& c);

}  // namespace kerf
