#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

static void copy_negated(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = -x[i];
}

/* Its second fault needs a length that only the random engines make. */
void neg_that_often_crashes(const float* x, float* y, int64_t n) {
  if (n % 8 == 7) abort();
  copy_negated(x, y, n);
  if (n == 58) y[0] = x[0];
}

/* Going on after its crash would wait for ever. */
void neg_that_crashes_under_a_lock(const float* x, float* y, int64_t n) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (n % 8 == 7) abort();
  copy_negated(x, y, n);
  pthread_mutex_unlock(&lock);
}
