/* Correct kernels, with many kinds of signature. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

const float not_a_function = 1;

void exp_array(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = expf(x[i]);
}

void exp_doubles(const double* x, double* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = exp(x[i]);
}

void exp_size_first(int n, const float* x, float* y) { exp_array(x, y, n); }

void exp_output_first(float* y, const float* x, size_t n) { exp_array(x, y, (int64_t)n); }

void exp_in_place(float* x, int n) { exp_array(x, x, n); }

void exp_increments(int n, const float* x, int incx, float* y, int incy) {
  for (int i = 0; i < n; ++i, x += incx, y += incy) *y = expf(*x);
}

int exp_with_status(const void* context, int mode, const float* x, float* y, int n, float scale) {
  if (context != NULL || mode != 7 || scale != 0.5F) return -1;
  exp_array(x, y, n);
  return 0;
}

void exp_in_aligned_eights(const float* x, float* y, int64_t n) {
  if (n % 8 != 0 || (uintptr_t)x % 32 != 0 || (uintptr_t)y % 32 != 0) abort();
  exp_array(x, y, n);
}

float exp_value(float x) { return expf(x); }

float exp_value_gradient(float y, float dy) { return dy * y; }

void exp_gradient(const float* x, const float* y, const float* dy, float* dx, int64_t n) {
  (void)x;
  for (int64_t i = 0; i < n; ++i) dx[i] = dy[i] * y[i];
}

void exp_gradient_from_y(const float* y, const float* dy, float* dx, int64_t n) {
  exp_gradient(NULL, y, dy, dx, n);
}

void softmax_row(const float* x, float* y, int cols) {
  float largest = -INFINITY;
  double sum = 0;
  for (int j = 0; j < cols; ++j) largest = fmaxf(largest, x[j]);
  for (int j = 0; j < cols; ++j) sum += exp((double)x[j] - largest);
  for (int j = 0; j < cols; ++j) y[j] = (float)(exp((double)x[j] - largest) / sum);
}

void softmax_of_64(const float* x, float* y) { softmax_row(x, y, 64); }

void softmax_strided(const float* x, int64_t ldx, float* y, int64_t ldy, int rows, int cols) {
  for (int i = 0; i < rows; ++i) softmax_row(x + i * ldx, y + i * ldy, cols);
}

void softmax_one_stride(const float* x, float* y, int rows, int cols, int stride) {
  softmax_strided(x, stride, y, stride, rows, cols);
}

void softmax_strided_in_place(float* x, int rows, int cols, int ldx) {
  softmax_strided(x, ldx, x, ldx, rows, cols);
}

void softmax_cols_first(const float* x, float* y, int cols, int rows) {
  softmax_strided(x, cols, y, cols, rows, cols);
}

float sum_returned(const float* x, size_t cols) {
  double sum = 0;
  for (size_t j = 0; j < cols; ++j) sum += x[j];
  return (float)sum;
}

void argmax_in_ints(const float* x, int* y, int rows, int cols) {
  for (int i = 0; i < rows; ++i, x += cols) {
    y[i] = 0;
    for (int j = 1; j < cols && !isnan(x[y[i]]); ++j) {
      if (!(x[j] <= x[y[i]])) y[i] = j;
    }
  }
}

void matmul_like_blas(int m, int n, int k, float alpha, const float* a, int64_t lda, const float* b,
                      int64_t ldb, float* y, int64_t ldy) {
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      double sum = 0;
      for (int p = 0; p < k; ++p) sum += (double)a[i * lda + p] * b[p * ldb + j];
      y[i * ldy + j] = (float)(alpha * sum);
    }
  }
}

void matmul(const float* a, const float* b, float* y, int m, int n, int k) {
  matmul_like_blas(m, n, k, 1, a, k, b, n, y, n);
}

void matmul_sizes_first(int m, int n, int k, const float* a, const float* b, float* y) {
  matmul(a, b, y, m, n, k);
}

void layer_norm_double_eps(const float* x, const float* gamma, const float* beta, float* y,
                           int rows, int cols, double eps) {
  for (int i = 0; i < rows; ++i, x += cols, y += cols) {
    double mean = 0, squares = 0;
    for (int j = 0; j < cols; ++j) mean += x[j];
    mean /= cols;
    for (int j = 0; j < cols; ++j) squares += (x[j] - mean) * (x[j] - mean);
    const double deviation = sqrt(squares / cols + eps);
    for (int j = 0; j < cols; ++j) y[j] = (float)((x[j] - mean) / deviation * gamma[j] + beta[j]);
  }
}

void layer_norm(const float* x, const float* gamma, const float* beta, float* y, int rows, int cols,
                float eps) {
  layer_norm_double_eps(x, gamma, beta, y, rows, cols, eps);
}

void layer_norm_usual_eps(const float* x, const float* gamma, const float* beta, float* y, int rows,
                          int cols) {
  layer_norm_double_eps(x, gamma, beta, y, rows, cols, 1e-5);
}

void layer_norm_large_eps(const float* x, const float* gamma, const float* beta, float* y, int rows,
                          int cols) {
  layer_norm_double_eps(x, gamma, beta, y, rows, cols, 1e-2);
}

void scatter_div_in_place(int32_t* x, const int32_t* indices, const int32_t* updates, int64_t cols,
                          int64_t n, int64_t rows) {
  for (int64_t i = 0; i < n; ++i) {
    if (indices[i] < 0 || indices[i] >= rows) abort();
    for (int64_t j = 0; j < cols; ++j) x[indices[i] * cols + j] /= updates[i * cols + j];
  }
}
