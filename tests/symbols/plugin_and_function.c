/* A plugin whose kernel `twin` is right, while its function of that name is wrong. */
#include <kerf/plugin.h>
#include <math.h>

void plain_exp(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = expf(x[i]);
}

void twin(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = x[i];
}

static KerfStatus forward(KerfCall* call) {
  plain_exp(call->inputs[0].data, call->outputs[0].data, call->inputs[0].shape[0]);
  return KERF_OK;
}

static const KerfKernel kKernels[] = {{"twin", "exp", "f32", forward}};

KERF_DEFINE_PLUGIN("both", "1", kKernels)
