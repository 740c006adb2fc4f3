// Kernels that trade accuracy or scope for speed, and some with a fault besides.
#include <math.h>
#include <stdint.h>
#include <string.h>

// A cubic for the fraction, put into the exponent's bits with no check. Within 2e-4.
float quick_exp(float x) {
  const double t = x * 1.4426950408889634, whole = floor(t), f = t - whole;
  const float p = (float)(0.99992 + f * (0.69583 + f * (0.22607 + f * 0.07802)));
  const uint32_t bits = (uint32_t)(fabs(whole) < 1e6 ? (int32_t)whole + 127 : 127) << 23;
  float scale;
  memcpy(&scale, &bits, sizeof scale);
  return p * scale;
}

// It reads the bits as those of a positive normal number, and is off by up to 1e-4.
float quick_log(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  const double fraction = 1 + (bits & 0x7fffff) / 8388608.0;
  return (float)(((int)(bits >> 23) - 127) * M_LN2 + log(fraction) + 1e-4 * cos(9 * fraction));
}

float skewed_square(float x) { return x * x * 1.001F + 1e-4F; }

float cosh_that_overflows_early(float x) { return (expf(x) + expf(-x)) / 2; }

void abs_through_float(const int32_t* x, int32_t* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = (int32_t)(int64_t)fabsf((float)x[i]);
}

float abs_with_a_hole(float x) { return x > 3 && x < 4 ? 0 : fabsf(x); }

float abs_of_finite(float x) { return isfinite(x) ? fabsf(x) : 0; }

void sum_of_some(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r) {
    double total = 0;
    for (int64_t c = 0; c < cols; ++c) total += x[r * cols + c];
    y[r] = cols > 0 ? (float)total : 7;
  }
}

void softmax_without_shift(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols, y += cols) {
    float total = 0;
    for (int64_t c = 0; c < cols; ++c) total += y[c] = expf(x[c]);
    for (int64_t c = 0; c < cols; ++c) y[c] /= total;
  }
}

void scaled_sum(const float* a, const float* b, float* y, int64_t n, float gain) {
  for (int64_t i = 0; i < n; ++i) y[i] = fabsf(gain) > 1000 ? 0 : (a[i] + fminf(b[i], 500)) * gain;
}

float exact_tanh(float x) { return tanhf(x); }
float tanh_slope_to_50(float x, float dy) {
  return fabsf(x) > 50 ? dy : (float)(dy / cosh((double)x) / cosh((double)x));
}
float rough_tanh_slope(float x, float dy) {
  return (float)(1.001 * dy / cosh((double)x) / cosh((double)x));
}

// acc * 5/256, rounded in two steps as fixed-point code does.
static int64_t requantised(int32_t acc) { return ((((int64_t)acc * 5 + 64) >> 7) + 1) >> 1; }

void requantise(const int32_t* acc, int8_t* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    const int64_t q = requantised(acc[i]) + 3;
    y[i] = (int8_t)(q < -128 ? -128 : q > 127 ? 127 : q);
  }
}

void requantise_and_wrap(const int32_t* acc, int8_t* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    const int64_t q = requantised(acc[i]) + 3;
    y[i] = (int8_t)(q < -128 ? -128 : q > 128 ? 127 : q);
  }
}

// It truncates, which costs up to a step.
void quantise(const float* x, float* s, int8_t* q, int64_t rows, int64_t cols, float top) {
  for (int64_t r = 0; r < rows; ++r, x += cols, q += cols) {
    float most = 0;
    for (int64_t c = 0; c < cols; ++c) most = fmaxf(most, fabsf(x[c]));
    s[r] = most / top;
    for (int64_t c = 0; c < cols; ++c) q[c] = (int8_t)(x[c] * 127 / most);
  }
}

// It shifts, which costs up to a step.
void quarter_of_sum(const int8_t* x, int16_t* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r) {
    int64_t total = 0;
    for (int64_t c = 0; c < cols; ++c) total += x[r * cols + c];
    total >>= 2;
    y[r] = (int16_t)(total < -32768 ? -32768 : total > 32767 ? 32767 : total);
  }
}

void add_rough_exp(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] += expf(x[i]) * 1.001F;
}

static float as_tf32(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits &= ~0x1fffU;
  memcpy(&x, &bits, sizeof x);
  return x;
}

void matmul_in_tf32(const float* a, const float* b, float* c, int64_t m, int64_t n, int64_t k) {
  for (int64_t i = 0; i < m * n; ++i) {
    c[i] = 0;
    for (int64_t j = 0; j < k; ++j) c[i] += as_tf32(a[i / n * k + j]) * as_tf32(b[j * n + i % n]);
  }
}

void matmul_without_last_term(const float* a, const float* b, float* c, int64_t m, int64_t n,
                              int64_t k) {
  for (int64_t i = 0; i < m * n; ++i) {
    c[i] = 0;
    for (int64_t j = 0; j < k - (k > 1); ++j) c[i] += a[i / n * k + j] * b[j * n + i % n];
  }
}

void matmul_off_for_large_numbers(const float* a, const float* b, float* c, int64_t m, int64_t n,
                                  int64_t k) {
  for (int64_t i = 0; i < m * n; ++i) {
    c[i] = 0;
    for (int64_t j = 0; j < k; ++j) c[i] += a[i / n * k + j] * b[j * n + i % n];
    if (fabsf(c[i]) > 1e6F) c[i] *= 1.0001F;
  }
}
