/* Kernels with the signatures that the tests give for them, and a fault each. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void exp_always_off(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = 1.5F * expf(x[i]);
}

void exp_one_too_many(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i <= n; ++i) y[i] = expf(x[i]);
}

void exp_does_nothing(const float* x, const float* y, int64_t n) { (void)x, (void)y, (void)n; }

void exp_of_descriptors(const float* const* x, float* const* y) { **y = expf(**x); }

void exp_skips_third_eight(const float* x, float* y, int64_t n) {
  if (n % 8 != 0) abort();
  for (int64_t i = 0; i < n; ++i) y[i] = i / 8 == 2 ? 0 : expf(x[i]);
}

int exp_refuses_five(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = expf(x[i]);
  return n == 5 ? -22 : 0;
}

void exp_forward(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = expf(x[i]);
}

void exp_gradient_ignores_dy(const float* y, float* dx, const float* dy, int64_t n) {
  (void)dy;
  for (int64_t i = 0; i < n; ++i) dx[i] = y[i];
}

static float sum_of(const float* x, int64_t cols) {
  double sum = 0;
  for (int64_t j = 0; j < cols; ++j) sum += x[j];
  return (float)sum;
}

void sum_ignores_stride(const float* x, float* y, int64_t rows, int64_t cols, int64_t ldx) {
  (void)ldx;
  for (int64_t i = 0; i < rows; ++i) y[i] = sum_of(x + i * cols, cols);
}

void cumsum_mixes_up_strides(const float* x, float* y, int64_t rows, int64_t cols, int64_t ldx,
                             int64_t ldy) {
  (void)ldy;
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < cols; ++j) y[i * ldx + j] = sum_of(x + i * ldx, j + 1);
  }
}

void sum_clears_padding(const float* x, float* y, int64_t rows, int64_t cols, int64_t incy) {
  for (int64_t i = 0; i < rows; ++i) {
    y[i * incy] = sum_of(x + i * cols, cols);
    if (i > 0 && incy > 1) y[i * incy - 1] = 0;
  }
}

void sum_of_row_pairs(const float* x, float* y, int64_t rows, int64_t cols) {
  if (rows % 2 != 0) abort();
  for (int64_t i = 0; i < rows; ++i) y[i] = sum_of(x + i / 2 * 2 * cols, cols);
}
