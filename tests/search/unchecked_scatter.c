/* A scatter_div that checks each index only when it comes to it, and never its divisor. */
#include <kerf/plugin.h>

static KerfStatus scatter_div(KerfCall* call) {
  const int32_t* x = call->inputs[0].data;
  const int64_t* indices = call->inputs[1].data;
  const int32_t* updates = call->inputs[2].data;
  int32_t* y = call->outputs[0].data;
  const int64_t rows = call->inputs[0].shape[0], cols = call->inputs[0].shape[1];
  for (int64_t i = 0; i < rows * cols; ++i) y[i] = x[i];
  for (int64_t i = 0; i < call->inputs[1].shape[0]; ++i) {
    if (indices[i] < 0 || indices[i] >= rows) return KERF_REFUSED;
    for (int64_t j = 0; j < cols; ++j) y[indices[i] * cols + j] /= updates[i * cols + j];
  }
  return KERF_OK;
}

static const KerfKernel kernels[] = {
    {.op = "scatter_div", .dtypes = "i32", .forward = scatter_div}};

KERF_DEFINE_PLUGIN("unchecked", "1", kernels)
