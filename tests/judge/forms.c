/* Kernels that take any rank or strides, with the slips that those invite. */
#include <kerf/plugin.h>
#include <math.h>

static int64_t offset_of(const DLTensor* tensor, int64_t element) {
  int64_t offset = 0;
  for (int axis = tensor->ndim - 1; axis >= 0; --axis) {
    offset += element % tensor->shape[axis] * tensor->strides[axis];
    element /= tensor->shape[axis];
  }
  return offset;
}

static float* at(const DLTensor* tensor, int64_t element) {
  return (float*)tensor->data + offset_of(tensor, element);
}

static KerfStatus strided(KerfCall* call) {
  for (int64_t i = 0; i < kerf_num_elements(call->inputs); ++i) {
    *at(call->outputs, i) = sqrtf(*at(call->inputs, i));
  }
  return KERF_OK;
}

/* Takes every dense input for a contiguous one. */
static KerfStatus dense_is_contiguous(KerfCall* call) {
  const DLTensor* x = call->inputs;
  const int64_t count = kerf_num_elements(x);
  if (count == 0 || offset_of(x, count - 1) != count - 1) return strided(call);
  for (int64_t i = 0; i < count; ++i) *at(call->outputs, i) = sqrtf(((float*)x->data)[i]);
  return KERF_OK;
}

/* Clears the whole span of its output first, gaps included. */
static KerfStatus clears_the_gaps(KerfCall* call) {
  const int64_t count = kerf_num_elements(call->outputs);
  for (int64_t i = 0; count > 0 && i < offset_of(call->outputs, count - 1); ++i) {
    ((float*)call->outputs->data)[i] = 0;
  }
  return strided(call);
}

static const KerfKernel kKernels[] = {
    {"strided", "sqrt", "f32", strided, .flags = KERF_ANY_RANK | KERF_ANY_STRIDES},
    {"dense", "sqrt", "f32", dense_is_contiguous, .flags = KERF_ANY_RANK | KERF_ANY_STRIDES},
    {"gaps", "sqrt", "f32", clears_the_gaps, .flags = KERF_ANY_STRIDES},
};

KERF_DEFINE_PLUGIN("forms", "1", kKernels)
