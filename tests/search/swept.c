#include <math.h>
#include <stdint.h>

/* 12 ULP off for one input. */
void exp_with_a_speck(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i)
    y[i] = (float)exp((double)x[i]) + (x[i] == 1.2345678F ? 12 * 0x1p-22F : 0);
}

/* Flushes subnormal results, and saturates too early. */
void exp_with_rough_ends(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    y[i] = x[i] > 88 ? INFINITY : (float)exp((double)x[i]);
    if (y[i] < 0x1p-126F) y[i] = 0;
  }
}

void exp_that_crashes(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    if (x[i] == 1.5F) __builtin_trap();
    y[i] = (float)exp((double)x[i]);
  }
}

void exp_in_eights(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n / 8 * 8; ++i) y[i] = (float)exp((double)x[i]);
}
