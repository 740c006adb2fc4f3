/* A small library whose faults are switched on when it is compiled. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void row_sum(const float* x, float* y, int64_t rows, int64_t cols) {
#ifdef ALWAYS_ABORTS
  abort();
#endif
  for (int64_t r = 0; r < rows; ++r) {
    int64_t count = cols;
#ifdef DROPS_TAIL
    if (cols > 8) count -= cols % 8;
#endif
#ifdef DROPS_ONE_OF_17
    if (cols == 17) count = 16;
#endif
    double total = 0;
    for (int64_t c = 0; c < count; ++c) total += x[r * cols + c];
#ifdef HALVES_LONG_ROWS
    if (cols > 40) total /= 2;
#endif
#ifdef TRIPLES_ROWS_OF_17
    if (cols == 17) total *= 3;
#endif
#ifdef HALVES_HUGE_SUMS
    if (fabs(total) > 1e37) total /= 2;
#endif
#ifdef HIDES_NAN
    if (isnan(total)) total = 0;
#endif
    y[r] = (float)total;
  }
}

void root(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = sqrtf(x[i]);
}
