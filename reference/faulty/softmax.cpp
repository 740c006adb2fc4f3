#include "kernels/softmax.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/calls.h"
#include "kernels/max.h"

namespace reference::faulty {
namespace {

// y = weight(x) / sum(weight(x)), with the weights in double.
void normalize(std::span<const float> x, std::span<float> y, auto weight) {
  double total = 0;
  for (const float value : x) total += weight(value);
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<float>(weight(x[i]) / total);
}

// An online softmax. While every block so far is masked, the running maximum is -inf, and
// exp(-inf - -inf) leaves a NaN in the running total.
void softmax_online_masked_block(std::span<const float> x, std::span<float> y) {
  constexpr size_t kBlock = 8;
  double largest = -kInfinity<double>;
  double total = 0;
  for (size_t start = 0; start < x.size(); start += kBlock) {
    const auto block = x.subspan(start, std::min(kBlock, x.size() - start));
    const double raised = std::max<double>(largest, max_row(block));
    total *= std::exp(largest - raised);
    for (const float value : block) total += std::exp(value - raised);
    largest = raised;
  }
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<float>(std::exp(x[i] - largest) / total);
}

// Shifts by the maximum of the whole tensor, so a row far below another underflows to 0 / 0.
KerfStatus softmax_batch_wide_shift(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  const double shift = max_row(x.all());
  for (size_t r = 0; r < x.rows(); ++r) {
    normalize(x.row(r), y.row(r), [shift](float value) { return std::exp(value - shift); });
  }
  return KERF_OK;
}

// Scales by log2(e) before the shift, so each input is rounded at its own magnitude.
void softmax_scales_before_shift(std::span<const float> x, std::span<float> y) {
  const auto scaled = [](float value) -> double { return value * std::numbers::log2e_v<float>; };
  const double shift = scaled(max_row(x));
  if (std::isfinite(shift)) {
    normalize(x, y, [&](float value) { return std::exp2(scaled(value) - shift); });
  } else {
    softmax_row(x, y);
  }
}

// Saves a buffer by subtracting the maximum in place.
KerfStatus softmax_shifts_input_in_place(KerfCall* call) {
  const Output<float> x(call->inputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) {
    const float largest = max_row<float>(x.row(r));
    if (!std::isfinite(largest)) continue;
    for (float& value : x.row(r)) value -= largest;
  }
  return softmax_forward(call);
}

// Removes the reduced axis with a squeeze, which also takes a batch axis of length 1.
KerfStatus logsumexp_squeezed_batch(KerfCall* call) {
  const KerfStatus status = logsumexp_forward(call);
  if (call->outputs[0].shape[0] == 1) call->outputs[0].ndim = 0;
  return status;
}

// The running maximum starts at FLT_MIN, the smallest positive float, instead of the lowest. So a
// very negative row is not shifted, and its sum underflows.
float logsumexp_starts_at_flt_min(std::span<const float> x) {
  const double shift = std::max(max_row(x), std::numeric_limits<float>::min());
  if (!std::isfinite(shift)) return static_cast<float>(shift);
  double total = 0;
  for (const float value : x) total += std::exp(value - shift);
  return static_cast<float>(shift + std::log(total));
}

const Offers kSoftmaxOffers(
    Kind::faulty,
    {
        kernel("softmax_online_masked_block", "softmax", "f32",
               map_rows<float, softmax_online_masked_block>),
        kernel("softmax_batch_wide_shift", "softmax", "f32", softmax_batch_wide_shift),
        kernel("softmax_scales_before_shift", "softmax", "f32",
               map_rows<float, softmax_scales_before_shift>),
        kernel("softmax_shifts_input_in_place", "softmax", "f32", softmax_shifts_input_in_place),
        kernel("logsumexp_squeezed_batch", "logsumexp", "f32", logsumexp_squeezed_batch),
        kernel("logsumexp_starts_at_flt_min", "logsumexp", "f32",
               reduce_rows<float, logsumexp_starts_at_flt_min>),
    });

}  // namespace
}  // namespace reference::faulty
