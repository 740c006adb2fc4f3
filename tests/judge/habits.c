/* Bare functions that are right or wrong depending on what is asked of them. */
#include <math.h>
#include <stdint.h>
#include <string.h>

/* A NaN wins only if it comes second. */
void maximum_by_order(const float* a, const float* b, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = a[i] > b[i] ? a[i] : b[i];
}

/* The vector body drops a NaN, and the scalar tail keeps it. */
void relu_by_position(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = i < n - n % 8 || !isnan(x[i]) ? fmaxf(x[i], 0) : x[i];
}

static float stepped(float value, uint32_t steps) {
  if (!isnormal(value) || !isnormal(value * 2)) return value;
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits += steps;
  memcpy(&value, &bits, sizeof bits);
  return value;
}

float exp_rounded(float x) { return (float)exp((double)x); }
float exp_5_ulp(float x) { return stepped(exp_rounded(x), 5); }
float exp_12_bits(float x) { return stepped(exp_rounded(x), 2000); }

void sum_of_columns(const float* x, float* y, int64_t height, int64_t width) {
  for (int64_t j = 0; j < width; ++j) {
    double total = 0;
    for (int64_t i = 0; i < height; ++i) total += x[i * width + j];
    y[j] = (float)total;
  }
}
