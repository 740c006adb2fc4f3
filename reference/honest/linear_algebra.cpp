// Products and substitutions in working precision, in the styles of BLAS libraries.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/calls.h"
#include "kernels/matrix.h"

namespace reference::honest {
namespace {

// A matrix in a buffer, or its transpose.
template <class T>
struct View {
  T* data;
  size_t rows, cols, row_step, col_step;

  View(T* first, size_t row_count, size_t col_count)
      : data(first), rows(row_count), cols(col_count), row_step(col_count), col_step(1) {}
  explicit View(const Staged<T>& x) : View(x.all().data(), x.rows(), x.cols()) {}

  T& operator()(size_t i, size_t j) const { return data[(i * row_step) + (j * col_step)]; }
  [[nodiscard]] View transposed(bool really = true) const {
    View other = *this;
    if (!really) return other;
    std::swap(other.rows, other.cols);
    std::swap(other.row_step, other.col_step);
    return other;
  }
};
template <class T>
View(const Staged<T>&) -> View<T>;

template <class T>
T lanes_dot(std::span<const T> x, std::span<const T> y) {
  std::array<T, 8> lanes{};
  for (size_t i = 0; i < x.size(); ++i) lanes[i % 8] = std::fma(x[i], y[i], lanes[i % 8]);
  return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) +
         ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]));
}

template <class T>
T pairwise_dot(std::span<const T> x, std::span<const T> y) {
  if (x.size() < 2) return x.empty() ? 0 : x[0] * y[0];
  const size_t half = x.size() / 2;
  return pairwise_dot(x.first(half), y.first(half)) +
         pairwise_dot(x.subspan(half), y.subspan(half));
}

template <class T, T (*function)(std::span<const T>, std::span<const T>)>
KerfStatus dot(KerfCall* call) {
  const Input<T> x(call->inputs[0]), y(call->inputs[1]);
  const Output<T> result(call->outputs[0]);
  result[0] = function(x.all(), y.all());
  return KERF_OK;
}

template <class T>
T attribute(const KerfCall* call, const char* name) {
  return static_cast<T>(kerf_attr(call, name)->real);
}

template <class T>
KerfStatus axpy_fma(KerfCall* call) {
  const Input<T> x(call->inputs[0]), y(call->inputs[1]);
  const Output<T> result(call->outputs[0]);
  const T alpha = attribute<T>(call, "alpha");
  for (size_t i = 0; i < x.size(); ++i) result[i] = alpha == 0 ? y[i] : std::fma(alpha, x[i], y[i]);
  return KERF_OK;
}

// y += alpha · a · b
template <class T>
using Update = void (*)(T alpha, View<const T> a, View<const T> b, View<T> y);

// As in the reference BLAS.
template <class T>
void scaling_b(T alpha, View<const T> a, View<const T> b, View<T> y) {
  for (size_t j = 0; j < y.cols; ++j) {
    for (size_t p = 0; p < a.cols; ++p) {
      const T factor = alpha * b(p, j);
      for (size_t i = 0; i < y.rows; ++i) y(i, j) += factor * a(i, p);
    }
  }
}

template <class T>
void scaling_panels(T alpha, View<const T> a, View<const T> b, View<T> y) {
  constexpr size_t kPanel = 16;
  for (size_t first = 0; first < a.cols; first += kPanel) {
    for (size_t k = 0; k < y.rows * y.cols; ++k) {
      const size_t i = k / y.cols, j = k % y.cols;
      T partial = 0;
      for (size_t p = first; p < std::min(first + kPanel, a.cols); ++p) {
        partial = std::fma(a(i, p), b(p, j), partial);
      }
      y(i, j) += alpha * partial;
    }
  }
}

template <class T, Update<T> update>
KerfStatus multiply_and_add(KerfCall* call, bool trans_a, bool trans_b) {
  const Input<T> a(call->inputs[0]), b(call->inputs[1]), c(call->inputs[2]);
  const Output<T> y(call->outputs[0]);
  const T alpha = attribute<T>(call, "alpha"), beta = attribute<T>(call, "beta");
  for (size_t i = 0; i < y.size(); ++i) y[i] = beta == 0 ? 0 : beta * c[i];
  if (alpha != 0) update(alpha, View(a).transposed(trans_a), View(b).transposed(trans_b), View(y));
  return KERF_OK;
}

template <class T, Update<T> update>
KerfStatus gemm(KerfCall* call) {
  return multiply_and_add<T, update>(call, is_set(call, "trans_a"), is_set(call, "trans_b"));
}

template <class T>
KerfStatus gemm_backward(KerfCall* call) {
  const Input<T> a(call->inputs[0]), b(call->inputs[1]), dy(call->output_grads[0]);
  const Output<T> da(call->input_grads[0]), db(call->input_grads[1]), dc(call->input_grads[2]);
  const bool trans_a = is_set(call, "trans_a"), trans_b = is_set(call, "trans_b");
  const T alpha = attribute<T>(call, "alpha");
  std::ranges::fill(da.all(), 0);
  std::ranges::fill(db.all(), 0);
  scaling_panels(alpha, View(dy), View(b).transposed(!trans_b), View(da).transposed(trans_a));
  scaling_b(alpha, View(a).transposed(!trans_a), View(dy), View(db).transposed(trans_b));
  for (size_t i = 0; i < dy.size(); ++i) dc[i] = attribute<T>(call, "beta") * dy[i];
  return KERF_OK;
}

// BLAS returns before it scales y if there is nothing to multiply.
template <class T>
KerfStatus gemv_columns(KerfCall* call) {
  if (extent(call->inputs[1], 0) > 0) {
    return multiply_and_add<T, scaling_b<T>>(call, is_set(call, "trans"), false);
  }
  Matrix(call->inputs[2]).store(call->outputs[0]);
  return KERF_OK;
}

template <class T>
KerfStatus matmul_panels(KerfCall* call) {
  const Input<T> a(call->inputs[0]), b(call->inputs[1]);
  const Output<T> y(call->outputs[0]);
  std::ranges::fill(y.all(), 0);
  scaling_panels<T>(1, View(a), View(b), View(y));
  return KERF_OK;
}

// Overwrites x, one right-hand side of a dense lower triangular system.
template <class T>
using Substitute = void (*)(View<T> lower, std::span<T> x);

// As in the reference BLAS, which skips zeros.
template <class T>
void by_columns(View<T> lower, std::span<T> x) {
  for (size_t j = 0; j < x.size(); ++j) {
    if (x[j] == 0) continue;
    x[j] /= lower(j, j);
    for (size_t i = j + 1; i < x.size(); ++i) x[i] -= x[j] * lower(i, j);
  }
}

template <class T>
void by_reciprocals(View<T> lower, std::span<T> x) {
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = (x[i] - lanes_dot<T>({&lower(i, 0), i}, x.first(i))) * (1 / lower(i, i));
  }
}

// As on GPUs: each diagonal block is inverted, and the rest is matrix products.
template <class T>
void by_inverted_blocks(View<T> lower, std::span<T> x) {
  constexpr size_t kBlock = 8;
  for (size_t first = 0; first < x.size(); first += kBlock) {
    const size_t size = std::min(kBlock, x.size() - first);
    View<T> block = lower;
    block.data = &lower(first, first);
    std::vector<T> solved(size);
    for (size_t j = 0; j < size; ++j) {
      const T rest = x[first + j] - pairwise_dot<T>({&lower(first + j, 0), first}, x.first(first));
      std::vector<T> column(size);
      column[j] = 1;
      by_columns<T>(block, column);
      for (size_t i = 0; i < size; ++i) solved[i] += column[i] * rest;
    }
    std::ranges::copy(solved, x.subspan(first).begin());
  }
}

template <class T, Substitute<T> substitute>
KerfStatus triangular_solve(KerfCall* call) {
  const Input<T> a(call->inputs[0]), b(call->inputs[1]);
  const Output<T> y(call->outputs[0]);
  const size_t n = a.rows();
  const bool trans = is_set(call, "trans"), reversed = is_set(call, "upper") != trans;
  const auto at = [&](size_t i) { return reversed ? n - 1 - i : i; };
  std::vector<T> packed(n * n), x(n);
  const View<T> lower(packed.data(), n, n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j <= i; ++j) lower(i, j) = View(a).transposed(trans)(at(i), at(j));
    if (is_set(call, "unit_diagonal")) lower(i, i) = 1;
  }
  for (size_t j = 0; j < b.cols(); ++j) {
    for (size_t i = 0; i < n; ++i) x[i] = b.row(at(i))[j];
    substitute(lower, x);
    for (size_t i = 0; i < n; ++i) y.row(at(i))[j] = x[i];
  }
  return KERF_OK;
}

// In place and by rank-1 updates. Like LAPACK, it leaves the other triangle alone.
template <class T>
KerfStatus cholesky_right_looking(KerfCall* call) {
  const Input<T> a(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  std::ranges::copy(a.all(), y.all().begin());
  const View<T> l = View(y).transposed(is_set(call, "upper"));
  for (size_t j = 0; j < l.rows; ++j) {
    if (!std::isgreater(l(j, j), 0)) return refuse(call, "a pivot is not positive");
    const T reciprocal_root = 1 / std::sqrt(l(j, j));
    for (size_t i = j; i < l.rows; ++i) l(i, j) *= reciprocal_root;
    for (size_t i = j + 1; i < l.rows; ++i) {
      for (size_t p = j + 1; p <= i; ++p) l(i, p) = std::fma(-l(i, j), l(p, j), l(i, p));
    }
  }
  return KERF_OK;
}

template <class T>
KerfStatus cholesky_by_rows(KerfCall* call) {
  const Input<T> a(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  const View<T> l = View(y).transposed(is_set(call, "upper"));
  std::ranges::fill(y.all(), 0);
  for (size_t i = 0; i < l.rows; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      T products = 0;
      for (size_t p = 0; p < j; ++p) products += l(i, p) * l(j, p);
      const T rest = a.row(i)[j] - products;
      l(i, j) = i == j ? std::sqrt(rest) : rest / l(j, j);
    }
  }
  return KERF_OK;
}

// The loops of cholesky_by_rows in reverse, as autograd runs them.
template <class T>
KerfStatus cholesky_by_rows_backward(KerfCall* call) {
  const Input<T> y(call->outputs[0]), dy(call->output_grads[0]);
  const Output<T> da(call->input_grads[0]);
  const bool upper = is_set(call, "upper");
  std::ranges::copy(dy.all(), da.all().begin());
  const View<const T> l = View(y).transposed(upper);
  const View<T> slope = View(da).transposed(upper);
  for (size_t i = l.rows; i-- > 0;) {
    for (size_t j = i + 1; j-- > 0;) {
      slope(i, j) /= i == j ? 2 * l(j, j) : l(j, j);
      const T of_rest = slope(i, j);
      if (j < i) slope(j, i) = 0;
      if (j < i) slope(j, j) -= of_rest * l(i, j);
      for (size_t p = 0; p < j; ++p) {
        slope(i, p) -= of_rest * l(j, p);
        slope(j, p) -= of_rest * l(i, p);
      }
    }
  }
  return KERF_OK;
}

template <KerfFunction in_float, KerfFunction in_double>
KerfStatus either(KerfCall* call) {
  return dispatch(call, in_float, in_double);
}

const Offers kOffers(
    Kind::honest,
    {
        kernel("dot_lanes", "dot", kFloats, either<dot<float, lanes_dot>, dot<double, lanes_dot>>),
        kernel("dot_pairwise", "dot", kFloats,
               either<dot<float, pairwise_dot>, dot<double, pairwise_dot>>),
        kernel("axpy_fma", "axpy", kFloats, either<axpy_fma<float>, axpy_fma<double>>),
        kernel("gemv_columns", "gemv", kFloats, either<gemv_columns<float>, gemv_columns<double>>),
        kernel("matmul_panels", "matmul", kFloats,
               either<matmul_panels<float>, matmul_panels<double>>),
        kernel("gemm_scaled_factor", "gemm", kFloats,
               either<gemm<float, scaling_b>, gemm<double, scaling_b>>),
        kernel("gemm_scaled_panels", "gemm", kFloats,
               either<gemm<float, scaling_panels>, gemm<double, scaling_panels>>,
               either<gemm_backward<float>, gemm_backward<double>>),
        kernel("triangular_solve_columns", "triangular_solve", kFloats,
               either<triangular_solve<float, by_columns>, triangular_solve<double, by_columns>>),
        kernel("triangular_solve_reciprocals", "triangular_solve", kFloats,
               either<triangular_solve<float, by_reciprocals>,
                      triangular_solve<double, by_reciprocals>>),
        kernel("triangular_solve_inverted_blocks", "triangular_solve", kFloats,
               either<triangular_solve<float, by_inverted_blocks>,
                      triangular_solve<double, by_inverted_blocks>>),
        kernel("cholesky_right_looking", "cholesky", kFloats,
               either<cholesky_right_looking<float>, cholesky_right_looking<double>>, nullptr,
               "cholesky.reads=one"),
        kernel("cholesky_by_rows", "cholesky", kFloats,
               either<cholesky_by_rows<float>, cholesky_by_rows<double>>,
               either<cholesky_by_rows_backward<float>, cholesky_by_rows_backward<double>>),
    });

}  // namespace
}  // namespace reference::honest
