// Kernels that are right for some values only.
#include <math.h>
#include <stdint.h>

void exp_up_to_ten(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = expf(fmaxf(-10, fminf(x[i], 10)));
}

void abs_of_finite(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = isfinite(x[i]) ? fabsf(x[i]) : 0;
}
