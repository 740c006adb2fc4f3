// Correct kernels in plain C, for the parts that compare kerf with itself.
#include <math.h>
#include <stdint.h>
#include <string.h>

void plain_softmax(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t i = 0; i < rows; ++i, x += cols, y += cols) {
    float largest = -INFINITY;
    for (int64_t j = 0; j < cols; ++j) largest = x[j] > largest ? x[j] : largest;
    float total = 0;
    for (int64_t j = 0; j < cols; ++j) {
      y[j] = expf(x[j] - largest);
      total += y[j];
    }
    for (int64_t j = 0; j < cols; ++j) y[j] /= total;
  }
}

static float sum_of(const float* x, int64_t cols) {
  float total = 0;
  for (int64_t j = 0; j < cols; ++j) total += x[j];
  return total;
}

void plain_sum(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t i = 0; i < rows; ++i) y[i] = sum_of(x + i * cols, cols);
}

void plain_layer_norm(const float* x, const float* gamma, const float* beta, float* y, int64_t rows,
                      int64_t cols, float eps) {
  for (int64_t i = 0; i < rows; ++i, x += cols, y += cols) {
    const float mean = sum_of(x, cols) / (float)cols;
    float squares = 0;
    for (int64_t j = 0; j < cols; ++j) squares += (x[j] - mean) * (x[j] - mean);
    const float scale = 1 / sqrtf(squares / (float)cols + eps);
    for (int64_t j = 0; j < cols; ++j) y[j] = (x[j] - mean) * scale * gamma[j] + beta[j];
  }
}

// Softmax that crashes on one case in eight, and twins that do the same work and survive.

static uint64_t mixed(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
  return hash ^ hash >> 32U;
}

static uint64_t hash_of_values(const float* x, int64_t count) {
  uint64_t hash = 1;
  for (int64_t i = 0; i < count; ++i) {
    uint32_t bits = 0;
    memcpy(&bits, x + i, sizeof bits);
    hash = mixed(hash, bits);
  }
  return hash;
}

static volatile uint64_t last_eighth;

static void softmax_or_crash(const float* x, float* y, int64_t rows, int64_t cols, uint64_t hash,
                             int may_crash) {
  last_eighth = hash % 8;
  // Sizes are not uniform, and of rows + cols this remainder comes nearest to an eighth.
  if (last_eighth == 2 && may_crash) __builtin_trap();
  plain_softmax(x, y, rows, cols);
}

void crashing_by_sizes(const float* x, float* y, int64_t rows, int64_t cols) {
  softmax_or_crash(x, y, rows, cols, rows + cols, 1);
}

void surviving_by_sizes(const float* x, float* y, int64_t rows, int64_t cols) {
  softmax_or_crash(x, y, rows, cols, rows + cols, 0);
}

void crashing_by_values(const float* x, float* y, int64_t rows, int64_t cols) {
  softmax_or_crash(x, y, rows, cols, hash_of_values(x, rows * cols), 1);
}

void surviving_by_values(const float* x, float* y, int64_t rows, int64_t cols) {
  softmax_or_crash(x, y, rows, cols, hash_of_values(x, rows * cols), 0);
}
