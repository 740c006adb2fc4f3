/* Two softmax kernels that know nothing of kerf. See docs/c-functions.md. */
#include <math.h>
#include <stdint.h>

static void normalise(const float* x, float* y, int64_t cols, float shift) {
  float sum = 0;
  for (int64_t j = 0; j < cols; ++j) {
    y[j] = expf(x[j] - shift);
    sum += y[j];
  }
  for (int64_t j = 0; j < cols; ++j) y[j] /= sum;
}

/* Correct, and with the op's default signature. */
void my_softmax(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t i = 0; i < rows; ++i, x += cols, y += cols) {
    float largest = -INFINITY;
    for (int64_t j = 0; j < cols; ++j) largest = fmaxf(largest, x[j]);
    normalise(x, y, cols, largest);
  }
}

/* One row, in place. Its maximum starts from 0, so a row of very negative numbers gives 0 / 0. */
void row_softmax(float* x, int size) {
  float largest = 0;
  for (int j = 0; j < size; ++j) largest = fmaxf(largest, x[j]);
  normalise(x, x, size, largest);
}
