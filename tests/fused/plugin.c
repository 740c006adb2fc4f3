// A plugin that squares, for whichever formula --define gives.
#include <kerf/plugin.h>

static KerfStatus forward(KerfCall* call) {
  const float* x = call->inputs[0].data;
  float* y = call->outputs[0].data;
  for (int64_t i = 0; i < call->inputs[0].shape[0]; ++i) y[i] = x[i] * x[i];
  return KERF_OK;
}

static const KerfKernel kKernels[] = {{"square", "fused", "f32", forward}};

KERF_DEFINE_PLUGIN("squares", "1", kKernels)
