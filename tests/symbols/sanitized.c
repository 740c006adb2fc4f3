/* Faults that leave the results right, so that only a sanitizer or the allocator sees them. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void exp_correct(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = expf(x[i]);
}

void exp_overruns_scratch(const float* x, float* y, int64_t n) {
  volatile float* scratch = malloc(6 * sizeof(float));
  for (int64_t i = 0; i < n && i < 7; ++i) scratch[i] = x[i];
  free((void*)scratch);
  exp_correct(x, y, n);
}

void exp_overflows_int(const float* x, float* y, int64_t n) {
  volatile int product = (int)n;
  product = product * 500000000;
  exp_correct(x, y, n);
}

void exp_reads_whole_eights(const volatile float* x, float* y, int64_t n) {
  for (int64_t i = n; i % 8 != 0; ++i) (void)x[i];
  exp_correct((const float*)x, y, n);
}

void exp_frees_twice(const float* x, float* y, int64_t n) {
  void* volatile scratch = malloc(64);
  if (n > 2) free(scratch);
  free(scratch);
  exp_correct(x, y, n);
}
