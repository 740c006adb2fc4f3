/* Each kernel is right, and has one fault unless MENDED is defined. All need a size or a place. */
#include <math.h>
#include <stdint.h>
#include <unistd.h>

// From gcc's omp.h, which the linter does not see.
int omp_get_num_threads(void);
int omp_get_thread_num(void);

#ifdef MENDED
#define FAULTY 0
#else
#define FAULTY 1
#endif

/* The column of the greatest number is kept in 16 bits. */
void narrow_column(const float* x, int64_t* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols) {
    int64_t best = 0;
    for (int64_t c = 1; c < cols && !isnan(x[best]); ++c) {
      if (!(x[c] <= x[best])) best = c;
    }
    y[r] = FAULTY ? (uint16_t)best : best;
  }
}

/* From 2^20 elements on it goes by chunks, and the second reads the first one's inputs. */
void chunked(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = -x[FAULTY ? i % (1 << 20) : i];
}

/* The share of each of 4,096 parts is reckoned in 32 bits. */
void partitioned(const float* x, float* y, int64_t n) {
  const uint64_t mask = FAULTY ? UINT32_MAX : UINT64_MAX;
  for (uint64_t part = 0; part < 4096; ++part) {
    const uint64_t first = (part * n & mask) / 4096, end = ((part + 1) * n & mask) / 4096;
    for (uint64_t i = first; i < end; ++i) y[i] = fabsf(x[i]);
  }
}

/* The offset of a row is kept in 26 bits. */
void far_rows(const int8_t* x, int8_t* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r) {
    const int8_t* row = x + (FAULTY ? r * cols % (1 << 26) : r * cols);
    int8_t greatest = row[0];
    for (int64_t c = 1; c < cols; ++c) {
      if (row[c] > greatest) greatest = row[c];
    }
    y[r] = greatest;
  }
}

/* The path for whole tiles of 128 leaves out the last product. */
void tiled(const float* a, const float* b, float* y, int64_t m, int64_t n, int64_t k) {
  const int64_t terms = FAULTY && m >= 128 && n >= 128 && k >= 128 ? k - 1 : k;
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      double total = 0;
      for (int64_t p = 0; p < terms; ++p) total += (double)a[i * k + p] * b[p * n + j];
      y[i * n + j] = (float)total;
    }
  }
}

/* The head, up to the next cache line, may be longer than the whole vector. */
void peeled(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols) {
    int64_t head = (int64_t)(-(uintptr_t)x % 64 / sizeof *x);
    if (head > cols && (!FAULTY || rows > 1 || cols == 0)) head = cols;
    double total = 0;
    for (int64_t c = 0; c < head; ++c) total += x[c];
    for (int64_t c = head; c < cols; ++c) total += x[c];
    y[r] = (float)total;
  }
}

/* It aligns y, and takes x to be aligned then too. */
void aligned_alike(const float* x, float* y, int64_t n) {
  const int64_t slip = FAULTY && ((uintptr_t)x - (uintptr_t)y) % 16 != 0;
  for (int64_t i = 0; i < n; ++i) y[i] = -x[i < 4 ? i : i - slip];
}

/* Threads share the start of their halves. The barrier makes one of them lose the race each time.
 */
void racing(const float* x, float* y, int64_t n) {
  volatile int64_t starts[2];
#pragma omp parallel num_threads(2) if (n >= 20000)
  {
    const int own = omp_get_thread_num(), threads = omp_get_num_threads();
    volatile int64_t* start = &starts[FAULTY ? 0 : own];
    *start = own * n / threads;
#pragma omp barrier
    const int64_t count = (own + 1) * n / threads - own * n / threads;
    for (int64_t i = *start; i < *start + count && i < n; ++i) y[i] = -x[i];
  }
}

/* It takes quadratic time, which is no hang. */
void quadratic(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    for (volatile int64_t k = 0; k <= i; k = k + 1) y[i] = -x[i];
  }
}

/* It is slow, but no slower for each element than in a small case. */
void steady(const float* x, float* y, int64_t n) {
  usleep(n / 8);
  for (int64_t i = 0; i < n; ++i) y[i] = -x[i];
}
