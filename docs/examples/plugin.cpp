// A plugin with two ops, two dtypes, a backward pass and a refusal. See docs/plugins.md.
#include <kerf/plugin.h>

#include <cmath>

namespace {

template <class Real>
Real* data(const DLTensor& tensor) {
  return static_cast<Real*>(tensor.data);
}

template <class Real>
KerfStatus exp_forward(KerfCall* call) {
  const Real* x = data<Real>(call->inputs[0]);
  Real* y = data<Real>(call->outputs[0]);
  for (int64_t i = 0; i < call->inputs[0].shape[0]; ++i) y[i] = std::exp(x[i]);
  return KERF_OK;
}

template <class Real>
KerfStatus exp_backward(KerfCall* call) {
  const Real* y = data<Real>(call->outputs[0]);
  const Real* dy = data<Real>(call->output_grads[0]);
  Real* dx = data<Real>(call->input_grads[0]);
  for (int64_t i = 0; i < call->inputs[0].shape[0]; ++i) dx[i] = dy[i] * y[i];
  return KERF_OK;
}

KerfStatus row_max(KerfCall* call) {
  const int64_t rows = call->inputs[0].shape[0], cols = call->inputs[0].shape[1];
  if (cols == 0) {
    call->message = "an empty row has no maximum";
    return KERF_REFUSED;
  }
  const float* x = data<float>(call->inputs[0]);
  float* y = data<float>(call->outputs[0]);
  for (int64_t i = 0; i < rows; ++i, x += cols) {
    y[i] = x[0];
    for (int64_t j = 1; j < cols; ++j) {
      if (x[j] > y[i] || std::isnan(x[j])) y[i] = x[j];
    }
  }
  return KERF_OK;
}

const KerfKernel kKernels[] = {
    {.op = "exp", .dtypes = "f32", .forward = exp_forward<float>, .backward = exp_backward<float>},
    {.op = "exp",
     .dtypes = "f64",
     .forward = exp_forward<double>,
     .backward = exp_backward<double>},
    {.op = "max", .dtypes = "f32", .forward = row_max, .settings = "max.nan=propagate"},
};

}  // namespace

KERF_DEFINE_PLUGIN("example", "1.0", kKernels)
