/* A plugin whose kernels divide their work among the threads that they are told to use. */
#include <kerf/plugin.h>

// From gcc's omp.h, which the linter does not see.
int omp_get_num_threads(void);
int omp_get_thread_num(void);

static KerfStatus negate(KerfCall* call, int loses_remainder) {
  const float* x = call->inputs[0].data;
  float* y = call->outputs[0].data;
  const int64_t n = kerf_num_elements(&call->inputs[0]);
#pragma omp parallel num_threads(call->threads > 0 ? call->threads : 1)
  {
    const int own = omp_get_thread_num(), threads = omp_get_num_threads();
    const int64_t share = n / threads;
    const int64_t end = own + 1 == threads && !loses_remainder ? n : (own + 1) * share;
    for (int64_t i = own * share; i < end; ++i) y[i] = -x[i];
  }
  return KERF_OK;
}

static KerfStatus right(KerfCall* call) { return negate(call, 0); }
static KerfStatus lossy(KerfCall* call) { return negate(call, 1); }

static const KerfKernel kernels[] = {
    {.name = "right", .op = "neg", .dtypes = "f32", .forward = right, .flags = KERF_ANY_THREADS},
    {.name = "lossy", .op = "neg", .dtypes = "f32", .forward = lossy, .flags = KERF_ANY_THREADS},
    {.name = "untold", .op = "neg", .dtypes = "f32", .forward = lossy},
};

KERF_DEFINE_PLUGIN("threaded", "1", kernels)
