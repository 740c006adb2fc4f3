#include "kernels/matmul.h"

#include <cmath>

#include "kernels/arrays.h"
#include "kernels/calls.h"

namespace reference {
namespace {

template <class Real>
Real column_dot(std::span<const Real> a, std::span<const Real> b, size_t column, size_t cols) {
  Wide<Real> total = 0;
  for (size_t p = 0; p < a.size(); ++p) total += Wide<Real>{a[p]} * b[(p * cols) + column];
  return static_cast<Real>(total);
}

// Unsigned, because signed overflow is undefined.
void wrapping_row_times_matrix(std::span<const int64_t> a, std::span<const int64_t> b,
                               std::span<int64_t> y) {
  for (size_t j = 0; j < y.size(); ++j) {
    uint64_t total = 0;
    for (size_t p = 0; p < a.size(); ++p) {
      total += static_cast<uint64_t>(a[p]) * static_cast<uint64_t>(b[(p * y.size()) + j]);
    }
    y[j] = static_cast<int64_t>(total);
  }
}

template <class T, void (*multiply)(std::span<const T>, std::span<const T>, std::span<T>)>
KerfStatus matmul_forward(KerfCall* call) {
  const Input<T> a(call->inputs[0]);
  const Input<T> b(call->inputs[1]);
  const Output<T> y(call->outputs[0]);
  for (size_t i = 0; i < a.rows(); ++i) multiply(a.row(i), b.all(), y.row(i));
  return KERF_OK;
}

template <class Real>
std::vector<Real> transposed(const Input<Real>& matrix) {
  std::vector<Real> result;
  result.reserve(matrix.size());
  for (size_t j = 0; j < matrix.cols(); ++j) {
    for (size_t i = 0; i < matrix.rows(); ++i) result.push_back(matrix.row(i)[j]);
  }
  return result;
}

// da = dy bᵀ and db = aᵀ dy.
template <class Real>
KerfStatus matmul_backward(KerfCall* call) {
  const Input<Real> a(call->inputs[0]);
  const Input<Real> b(call->inputs[1]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> da(call->input_grads[0]);
  const Output<Real> db(call->input_grads[1]);

  const std::vector<Real> b_transposed = transposed(b);
  for (size_t i = 0; i < a.rows(); ++i) row_times_matrix<Real>(dy.row(i), b_transposed, da.row(i));

  const std::vector<Real> a_transposed = transposed(a);
  for (size_t p = 0; p < b.rows(); ++p) {
    const auto column = std::span(a_transposed).subspan(p * a.rows(), a.rows());
    row_times_matrix<Real>(column, dy.all(), db.row(p));
  }
  return KERF_OK;
}

}  // namespace

template <class Real>
void row_times_matrix(std::span<const Real> a, std::span<const Real> b, std::span<Real> y) {
  const size_t cols = y.size();
  as_array(y).setZero();
  for (size_t p = 0; p < a.size(); ++p) as_array(y) += a[p] * as_array(b.subspan(p * cols, cols));

  // Below this, what the products lost to underflow can matter.
  constexpr Real kTiny = std::numeric_limits<Real>::min() / std::numeric_limits<Real>::epsilon();
  for (size_t j = 0; j < cols; ++j) {
    if (!std::isfinite(y[j]) || std::abs(y[j]) < kTiny) y[j] = column_dot(a, b, j, cols);
  }
}

template void row_times_matrix(std::span<const float>, std::span<const float>, std::span<float>);

KerfStatus matmul_forward(KerfCall* call) {
  return dispatch(call, matmul_forward<float, row_times_matrix>,
                  matmul_forward<double, row_times_matrix>,
                  matmul_forward<int64_t, wrapping_row_times_matrix>);
}

KerfStatus matmul_backward(KerfCall* call) {
  return dispatch(call, matmul_backward<float>, matmul_backward<double>);
}

const Offers kMatmulOffers(Kind::correct,
                           {
                               offer("matmul", nullptr, "f16,bf16,f32,f64,i8,i32,i64,f8e4m3,f8e5m2",
                                     matmul_forward, matmul_backward),
                           });

}  // namespace reference
