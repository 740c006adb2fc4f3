/* A plugin that uses every field of the first header, of which plugin.h here is a copy. */
#include "plugin.h"

/* A kernel with user_data has that slope, and ignores the attribute. */
static float slope_of(const KerfCall* call) {
  const float* own = call->user_data;
  return own != NULL ? *own : (float)kerf_attr(call, "alpha")->real;
}

static KerfStatus forward(KerfCall* call) {
  const DLTensor* input = &call->inputs[0];
  const float* x = input->data;
  if (call->struct_size < sizeof *call || call->num_inputs != 1 || call->num_outputs != 1 ||
      input->strides[0] != 1 || input->shape[0] % 2 != 0) {
    call->message = "this is not the call that was asked for";
    return KERF_REFUSED;
  }
  float* y = call->allocate(call, 0, input->dtype, input->ndim, input->shape);
  for (int64_t i = 0; i < kerf_num_elements(input); ++i)
    y[i] = x[i] > 0 ? x[i] : slope_of(call) * x[i];
  return KERF_OK;
}

static KerfStatus backward(KerfCall* call) {
  const float *x = call->inputs[0].data, *dy = call->output_grads[0].data;
  float* dx = call->input_grads[0].data;
  for (int64_t i = 0; i < kerf_num_elements(&call->inputs[0]); ++i)
    dx[i] = x[i] > 0 ? dy[i] : slope_of(call) * dy[i];
  return KERF_OK;
}

static KerfStatus decline(KerfCall* call) {
  call->message = "not today";
  return KERF_REFUSED;
}

static float quarter = 0.25F;

/* By position, so that a field which moves is noticed. */
static const KerfKernel kernels[] = {
    {"any_slope", "leaky_relu", "f32", forward, backward, "subnormals=flush", NULL,
     KERF_VALID_INPUTS_ONLY, NULL, "n % 2 == 0"},
    {"one_slope", "leaky_relu", "f32", forward, NULL, NULL, &quarter, 0, "alpha=0.25",
     "n % 2 == 0"},
    {"declines", "exp", "f16,f64", decline, NULL, NULL, NULL, KERF_ANY_RANK | KERF_ANY_STRIDES,
     NULL, NULL},
};

KERF_DEFINE_PLUGIN("first", "1.2.3", kernels)
