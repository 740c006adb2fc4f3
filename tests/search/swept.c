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

/* Crashes often enough to be survived, and later hangs. */
void exp_that_crashes_and_hangs(const float* x, float* y, int64_t n) {
  for (volatile int64_t i = 0; i < n; i += x[i] == 1.9F ? 0 : 1) {
    if (x[i] > 1.1F && x[i] < 1.6F) __builtin_trap();
    y[i] = (float)exp((double)x[i]);
  }
}

/* Two faults within a few thousand floats of each other. */
void exp_with_close_faults(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i)
    y[i] = x[i] == 1.25F     ? 3
           : x[i] == 1.2501F ? NAN
           : x[i] == 1.2502F ? 3
                             : (float)exp((double)x[i]);
}

/* Meant for [1.1, 1.3] alone, and wrong in the upper half of that. */
void exp_for_a_range(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] >= 1.1F && x[i] < 1.2F ? (float)exp((double)x[i]) : 0;
}
