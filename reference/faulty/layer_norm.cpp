#include "kernels/layer_norm.h"

#include <algorithm>
#include <cmath>

#include "kernels/calls.h"
#include "kernels/sum.h"

namespace reference::faulty {
namespace {

// Takes the variance as E[x²] - E[x]², which cancels when the mean is large against the spread.
KerfStatus layer_norm_one_pass_variance(KerfCall* call) {
  // Rows of extreme scale keep this result.
  layer_norm_forward(call);

  const Input<float> x(call->inputs[0]);
  const Input<float> gamma(call->inputs[1]);
  const Input<float> beta(call->inputs[2]);
  const Output<float> y(call->outputs[0]);
  const double eps = kerf_attr(call, "eps")->real;
  if (x.cols() == 0) return KERF_OK;
  const auto count = static_cast<float>(x.cols());
  for (size_t r = 0; r < x.rows(); ++r) {
    const auto row = x.row(r);
    if (!has_moderate_scale(row)) continue;
    float squares = 0;
    for (const float value : row) squares += value * value;
    const float mean = sum_row(row) / count;
    const double deviation = std::sqrt(std::max((squares / count) - (mean * mean), 0.0F) + eps);
    for (size_t j = 0; j < row.size(); ++j) {
      y.row(r)[j] = static_cast<float>(((row[j] - mean) / deviation * gamma[j]) + beta[j]);
    }
  }
  return KERF_OK;
}

// Works out the number of rows as size / cols, an integer division by zero when rows are empty.
KerfStatus layer_norm_divides_by_width(KerfCall* call) {
  // Volatile, or the compiler would cancel the division against the product.
  const volatile int64_t size = kerf_num_elements(&call->inputs[0]);
  const int64_t rows = size / call->inputs[0].shape[1];
  return rows == 0 ? KERF_OK : layer_norm_forward(call);
}

// Assigns each row's share of beta's gradient instead of adding it, so only the last row counts.
KerfStatus layer_norm_beta_gradient_overwritten(KerfCall* call) {
  const KerfStatus status = layer_norm_backward(call);
  const Input<float> dy(call->output_grads[0]);
  const Output<float> dbeta(call->input_grads[2]);
  for (size_t r = 0; r < dy.rows(); ++r) {
    std::copy_n(dy.row(r).begin(), dy.cols(), dbeta.all().begin());
  }
  return status;
}

const Offers kLayerNormOffers(
    Kind::faulty,
    {
        kernel("layer_norm_one_pass_variance", "layer_norm", "f32", layer_norm_one_pass_variance),
        kernel("layer_norm_divides_by_width", "layer_norm", "f32", layer_norm_divides_by_width),
        kernel("layer_norm_beta_gradient_overwritten", "layer_norm", "f32", layer_norm_forward,
               layer_norm_beta_gradient_overwritten),
    });

}  // namespace
}  // namespace reference::faulty
