/* Kernels with one fault, to which SECOND adds another that the same check finds. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef SECOND
#define SECOND 0
#endif

void aborts_when_empty(const float* x, float* y, int64_t n) {
  if (n == 0 || (SECOND && n > 200)) abort();
  for (int64_t i = 0; i < n; ++i) y[i] = fabsf(x[i]);
}

void rounds_ties_up(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = SECOND && i >= 500 ? 0 : floorf(x[i] + 0.5F);
}

void overflowing_softplus(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = SECOND && x[i] < -100 ? NAN : logf(1 + expf(x[i]));
}

void max_from_zero(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r) {
    const float* row = x + (SECOND ? r % 64 : r) * cols;
    y[r] = 0;
    for (int64_t c = 0; c < cols; ++c) y[r] = row[c] > y[r] ? row[c] : y[r];
  }
}

/* Between -104 and -92 it goes from wrong last digits to wrong leading ones. */
void softmax_from_zero(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols, y += cols) {
    float top = 0;
    double total = 0;
    for (int64_t c = 0; c < cols; ++c) top = x[c] > top ? x[c] : top;
    for (int64_t c = 0; c < cols; ++c) total += x[c] - top < -104 ? 0 : exp((double)x[c] - top);
    for (int64_t c = 0; c < cols; ++c) y[c] = (float)(expf(x[c] - top) / total);
  }
}
