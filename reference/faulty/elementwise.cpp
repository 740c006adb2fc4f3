#include "kernels/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/calls.h"

namespace reference::faulty {
namespace {

// Builds the result's exponent field directly, which has no room for subnormals.
float exp_flushes_subnormals(float x) {
  const float y = std::exp(x);
  return y < std::numeric_limits<float>::min() ? 0 : y;
}

// Halves its way down to [1, 2), where infinity never arrives.
float log_endless_reduction(float x) {
  // Volatile, because a compiler may assume that a loop without side effects ends.
  volatile float significand = x;
  double exponent = 0;
  while (significand >= 2) {
    significand = significand / 2;
    exponent += 1;
  }
  return static_cast<float>(std::log(double{significand}) + (exponent * std::numbers::ln2));
}

// Ported from the float kernel with its constant.
double log_float_constant(double x) {
  if (!std::isfinite(x) || x <= 0) return std::log(x);
  int exponent = 0;
  double significand = std::frexp(x, &exponent);
  if (significand < 1 / std::numbers::sqrt2) {
    significand *= 2;
    --exponent;
  }
  return std::log(significand) + (exponent * double{std::numbers::ln2_v<float>});
}

// x * rsqrt(x), with a guard for 0 * inf at zero but none for inf * 0.
float sqrt_through_rsqrt(float x) { return x == 0 ? x : x * (1 / std::sqrt(x)); }

// Splits a long vector into equal shares for its workers, and the remainder goes to none.
void sqrt_unassigned_remainder(std::span<const float> x, std::span<float> y) {
  constexpr size_t kGrain = 64;
  const size_t workers = x.size() < kGrain ? 1 : 4;
  const size_t share = x.size() / workers;
  for (size_t worker = 0; worker < workers; ++worker) {
    for (size_t i = worker * share; i < (worker + 1) * share; ++i) y[i] = std::sqrt(x[i]);
  }
}

// (e^2x - 1) / (e^2x + 1) is inf / inf once the exponential overflows.
float tanh_exp_overflow(float x) {
  const double grown = std::expm1(2 * x);
  return static_cast<float>(grown / (grown + 2));
}

// 1 - 2 / (e^2x + 1) cancels near zero, and the shortcut for tiny x starts too late.
float tanh_cancels_near_zero(float x) {
  if (std::abs(x) < 0x1p-20F) return x;
  return std::copysign(1 - (2 / (std::exp(2 * std::abs(x)) + 1)), x);
}

// Masks the last vector's load but not its store.
void tanh_unmasked_store(std::span<const float> x, std::span<float> y) {
  constexpr size_t kWidth = 4;
  for (size_t start = 0; start < x.size(); start += kWidth) {
    std::array<float, kWidth> lanes{};
    std::copy_n(&x[start], std::min(kWidth, x.size() - start), lanes.begin());
    for (float& lane : lanes) lane = std::tanh(lane);
    std::copy(lanes.begin(), lanes.end(), &y[start]);
  }
}

// The tanh approximation, offered as the erf form.
float gelu_tanh_substituted(float x) {
  if (x == -kInfinity<float>) return 0;
  const double wide = x;
  const double inner = std::sqrt(2 / std::numbers::pi) * (wide + (0.044715 * wide * wide * wide));
  return static_cast<float>(wide / (1 + std::exp(-2 * inner)));
}

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

// At -inf, x Φ(x) is -inf * 0.
float gelu_nan_at_minus_infinity(float x) { return static_cast<float>(x * normal_cdf(x)); }

// Treats the gate Φ(x) as a constant, which drops x φ(x) from the slope.
KerfStatus gelu_gradient_constant_gate(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Input<float> dy(call->output_grads[0]);
  const Output<float> dx(call->input_grads[0]);
  for (size_t i = 0; i < x.size(); ++i) dx[i] = static_cast<float>(dy[i] * normal_cdf(x[i]));
  return KERF_OK;
}

const Offers kElementwiseOffers(
    Kind::faulty,
    {
        kernel("exp_flushes_subnormals", "exp", "f32", map_elements<float, exp_flushes_subnormals>),
        kernel("log_float_constant", "log", "f64", map_elements<double, log_float_constant>),
        kernel("sqrt_through_rsqrt", "sqrt", "bf16", map_elements<float, sqrt_through_rsqrt>),
        kernel("sqrt_unassigned_remainder", "sqrt", "f32",
               map_vector<float, sqrt_unassigned_remainder>),
        kernel("tanh_exp_overflow", "tanh", "f32", map_elements<float, tanh_exp_overflow>),
        kernel("tanh_cancels_near_zero", "tanh", "f32",
               map_elements<float, tanh_cancels_near_zero>),
        kernel("tanh_unmasked_store", "tanh", "f32", map_vector<float, tanh_unmasked_store>),
        kernel("gelu_tanh_substituted", "gelu", "f32", map_elements<float, gelu_tanh_substituted>),
        kernel("gelu_nan_at_minus_infinity", "gelu", "f32",
               map_elements<float, gelu_nan_at_minus_infinity>),
        kernel("gelu_gradient_constant_gate", "gelu", "f32", gelu_forward,
               gelu_gradient_constant_gate),
        kernel("log_endless_reduction", "log", "f32", map_elements<float, log_endless_reduction>),
    });

}  // namespace
}  // namespace reference::faulty
