#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/calls.h"
#include "kernels/matrix.h"

namespace reference::faulty {
namespace {

// Splits long vectors between two workers, and starts the second one element late.
KerfStatus dot_drops_middle(KerfCall* call) {
  const Input<float> x(call->inputs[0]), y(call->inputs[1]);
  const Output<float> result(call->outputs[0]);
  const size_t half = x.size() < 4096 ? x.size() : x.size() / 2;
  double total = 0;
  for (size_t i = 0; i < half; ++i) total += double{x[i]} * y[i];
  for (size_t i = half + 1; i < x.size(); ++i) total += double{x[i]} * y[i];
  result[0] = static_cast<float>(total);
  return KERF_OK;
}

// Compares the entries themselves after the first block of 16.
KerfStatus argmax_abs_signed_tail(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  size_t best = 0;
  for (size_t i = 1; i < x.size(); ++i) {
    if ((i < 16 ? std::abs(x[i]) : x[i]) > std::abs(x[best])) best = i;
  }
  elements<int64_t>(call->outputs[0])[0] = static_cast<int64_t>(best);
  return KERF_OK;
}

// Adds pairs of products in 16 bits with saturation, as pmaddubsw does.
KerfStatus matmul_saturating_pairs(KerfCall* call) {
  const Input<int64_t> a(call->inputs[0]), b(call->inputs[1]);
  const Output<int64_t> y(call->outputs[0]);
  for (size_t k = 0; k < y.size(); ++k) {
    const auto term = [&](size_t p) {
      return p < a.cols() ? a.row(k / y.cols())[p] * b.row(p)[k % y.cols()] : 0;
    };
    y[k] = 0;
    for (size_t p = 0; p < a.cols(); p += 2)
      y[k] += std::min<int64_t>(term(p) + term(p + 1), INT16_MAX);
  }
  return KERF_OK;
}

// Reads a through a tf32 unit without declaring it.
KerfStatus matmul_undeclared_tf32(KerfCall* call) {
  Matrix a(call->inputs[0]);
  for (long double& value : a.values) {
    value = std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & ~0x1fffU);
  }
  (a * Matrix(call->inputs[1])).store(call->outputs[0]);
  return KERF_OK;
}

Matrix<> scaled_product(const KerfCall* call) {
  const Matrix a = Matrix(call->inputs[0]).transposed(is_set(call, "trans_a"));
  const Matrix b = Matrix(call->inputs[1]).transposed(is_set(call, "trans_b"));
  const double alpha = kerf_attr(call, "alpha")->real;
  return alpha == 0 ? Matrix(a.rows, b.cols) : a * b * alpha;
}

KerfStatus gemm_reads_c(KerfCall* call) {
  (scaled_product(call) + Matrix(call->inputs[2]) * kerf_attr(call, "beta")->real)
      .store(call->outputs[0]);
  return KERF_OK;
}

KerfStatus gemm_float_beta(KerfCall* call) {
  const auto beta = static_cast<float>(kerf_attr(call, "beta")->real);
  const Matrix y = scaled_product(call);
  (beta == 0 ? y : y + Matrix(call->inputs[2]) * beta).store(call->outputs[0]);
  return KERF_OK;
}

// Scales c once for each panel of 64 along k.
KerfStatus gemm_beta_per_panel(KerfCall* call) {
  const size_t k = extent(call->inputs[0], is_set(call, "trans_a") ? 0 : 1);
  const double beta = kerf_attr(call, "beta")->real;
  Matrix y = scaled_product(call);
  Matrix c = Matrix(call->inputs[2]) * beta;
  for (size_t first = 64; first < k; first += 64) c = c * beta;
  if (beta != 0) y = y + c;
  y.store(call->outputs[0]);
  return KERF_OK;
}

// `step` takes a system that is lower triangular, and the solution so far, and solves row i.
template <void (*step)(const Matrix<>&, bool unit, std::vector<long double>&, size_t i)>
KerfStatus triangular_solve(KerfCall* call) {
  const bool trans = is_set(call, "trans"), reversed = is_set(call, "upper") != trans;
  Matrix t = Matrix(call->inputs[0]).transposed(trans);
  Matrix y(call->inputs[1]);
  if (reversed) std::ranges::reverse(t.values);
  const auto at = [&](size_t i) { return reversed ? t.rows - 1 - i : i; };
  std::vector<long double> x(t.rows);
  for (size_t k = 0; k < y.values.size(); ++k) {
    const size_t i = k % t.rows, j = k / t.rows;
    x[i] = y(at(i), j);
    step(t, is_set(call, "unit_diagonal"), x, i);
    y(at(i), j) = x[i];
  }
  y.store(call->outputs[0]);
  return KERF_OK;
}

// Masks the entry after the diagonal by multiplying it with 0.
void masks_by_product(const Matrix<>& t, bool unit, std::vector<long double>& x, size_t i) {
  for (size_t p = 0; p < i; ++p) x[i] -= t(i, p) * x[p];
  if (i + 1 < t.rows) x[i] -= t(i, i + 1) * 0;
  if (!unit) x[i] /= t(i, i);
}

// Takes a reciprocal estimate of 12 bits without refining it.
void estimates_reciprocal(const Matrix<>& t, bool unit, std::vector<long double>& x, size_t i) {
  for (size_t p = 0; p < i; ++p) x[i] -= t(i, p) * x[p];
  int exponent = 0;
  const long double fraction = std::frexp(1 / t(i, i), &exponent);
  if (!unit) x[i] *= std::ldexp(std::rint(std::ldexp(fraction, 12)), exponent - 12);
}

// `jitter` scales each pivot, and an entry's sum leaves out the columns before its `window`.
KerfStatus cholesky(KerfCall* call, long double jitter, size_t window) {
  const Matrix a(call->inputs[0]);
  Matrix l(a.rows, a.rows);
  for (size_t i = 0; i < l.rows; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      long double rest = i == j ? a(i, i) * jitter : a(i, j);
      for (size_t p = j - std::min(j, window); p < j; ++p) rest -= l(i, p) * l(j, p);
      l(i, j) = i == j ? std::sqrt(rest) : rest / l(j, j);
    }
  }
  l.transposed(is_set(call, "upper")).store(call->outputs[0]);
  return KERF_OK;
}

KerfStatus cholesky_jitter(KerfCall* call) { return cholesky(call, 1 + 1e-5L, SIZE_MAX); }
KerfStatus cholesky_short_window(KerfCall* call) { return cholesky(call, 1, 16); }

const Offers kLinearAlgebraOffers(
    Kind::faulty, {
                      kernel("dot_drops_middle", "dot", "bf16", dot_drops_middle),
                      kernel("argmax_abs_signed_tail", "argmax_abs", "f32", argmax_abs_signed_tail),
                      kernel("gemm_float_beta", "gemm", "f64", gemm_float_beta),
                      kernel("matmul_saturating_pairs", "matmul", "i8", matmul_saturating_pairs),
                      kernel("matmul_undeclared_tf32", "matmul", "f32", matmul_undeclared_tf32),
                      kernel("gemm_reads_c", "gemm", "f32", gemm_reads_c),
                      kernel("gemm_beta_per_panel", "gemm", "f32", gemm_beta_per_panel),
                      kernel("triangular_solve_masks_by_product", "triangular_solve", "f32",
                             triangular_solve<masks_by_product>),
                      kernel("triangular_solve_estimates_reciprocal", "triangular_solve", "f32",
                             triangular_solve<estimates_reciprocal>),
                      kernel("cholesky_jitter", "cholesky", "f32", cholesky_jitter),
                      kernel("cholesky_short_window", "cholesky", "f32", cholesky_short_window),
                  });

}  // namespace
}  // namespace reference::faulty
