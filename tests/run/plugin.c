/* A user's plugin with one kernel, sum. The tests choose its fault with -D. */
#include <kerf/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef LOCKED
/* Each of the first entries has one bit pattern in eight that opens its gate, and chance would
 * have to open all the gates at once. */
static int unlocks(const float* x, int64_t cols) {
  static volatile int depth;
  uint32_t bits[8];
  if (cols < 8) return 0;
  memcpy(bits, x, sizeof bits);
#define GATE(i)                                    \
  if ((bits[i] >> 4 & 7) != 1 + (i) % 6) return 0; \
  depth = (i);
  GATE(0) GATE(1) GATE(2) GATE(3) GATE(4) GATE(5) GATE(6) GATE(7) return 1;
}
#endif

#ifdef MARKS_LOADING
__attribute__((constructor)) static void mark_loading(void) { fclose(fopen("loaded", "w")); }
#endif

static KerfStatus sum(KerfCall* call) {
  const float* x = call->inputs[0].data;
  float* y = call->outputs[0].data;
  const int64_t rows = call->inputs[0].shape[0], cols = call->inputs[0].shape[1];
#ifdef UNSUPPORTED
  return KERF_UNSUPPORTED;
#endif
#ifdef CHATTY
  printf("chatter\n");
#endif
#ifdef WARMS_UP
  static int calls;
  if (calls++ == 0) usleep(400000);
#endif
#ifdef FAILS_LATE
  static int calls;
  if (++calls == 3000) abort();
#endif
#ifdef HANGS_LATE
  static int calls;
  if (++calls == 300) pause();
#endif
#ifdef EXITS
  if (cols == 3) exit(0);
#endif
  for (int64_t row = 0; row < rows; ++row) {
    int64_t count = cols;
#ifdef DROPS_TAIL
    if (cols > 8) count -= cols % 8;
#endif
#ifdef OVERREADS
    count += cols % 2;
#endif
#ifdef LOCKED
    if (row == 0 && unlocks(x, cols)) return KERF_REFUSED;
#endif
    float total = 0;
    for (int64_t i = 0; i < count; ++i) {
      const volatile float term = x[row * cols + i];
      if (i < cols) total += term;
    }
    y[row] = total;
  }
  return KERF_OK;
}

static const KerfKernel kernels[] = {{.op = "sum", .dtypes = "f32", .forward = sum}};

KERF_DEFINE_PLUGIN("mine", "2.5", kernels)
