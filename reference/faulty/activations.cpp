#include <algorithm>
#include <cmath>

#include "kernels/scalars.h"

namespace reference::scalars {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double silu(double x) { return x == -kInfinity<double> ? 0 : x * sigmoid(x); }

// Multiplying by the comparison gives -inf * 0.
float relu_by_multiplication(float x) { return x * (x > 0 ? 1.0F : 0.0F); }

// e^x / (1 + e^x) is inf / inf for large x.
float sigmoid_inf_over_inf(float x) {
  const float grown = std::exp(x);
  return grown / (1 + grown);
}

// The exponential overflows although the result is just x.
float softplus_without_threshold(float x) { return std::log1p(std::exp(x)); }

// The linear branch starts at 8, where e^-x still shows in f32.
float softplus_early_threshold(float x) {
  return x > 8 ? x : std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

// The scale of the negative side has four digits.
float selu_short_constant(float x) { return x > 0 ? 1.050701F * x : 1.758F * std::expm1(x); }

// exp(x) - 1 is accurate only absolutely near zero.
float elu_exp_cancels(float x, float alpha) { return x > 0 ? x : alpha * (std::exp(x) - 1); }

// x is not divided by alpha, which the default of 1 hides.
float celu_unscaled_exponent(float x, float alpha) { return x > 0 ? x : alpha * std::expm1(x); }

// An input equal to lambd is kept.
float hardshrink_keeps_edge(float x, float lambd) { return std::abs(x) < lambd ? 0 : x; }

// NaN fails both comparisons and becomes 0.
float softshrink_loses_nan(float x, float lambd) {
  if (x > lambd) return x - lambd;
  return x < -lambd ? x + lambd : 0;
}

// The backward pass leaves out the derivative of the gate.
double silu_gradient_constant_gate(double x) { return sigmoid(x); }

const Offers kActivationsOffers(
    Kind::faulty,
    {
        kernel("relu_by_multiplication", "relu", "f32", forward<relu_by_multiplication>),
        kernel("sigmoid_inf_over_inf", "sigmoid", "f32", forward<sigmoid_inf_over_inf>),
        kernel("softplus_without_threshold", "softplus", "f32",
               forward<softplus_without_threshold>),
        kernel("softplus_early_threshold", "softplus", "f32", forward<softplus_early_threshold>),
        kernel("selu_short_constant", "selu", "f32", forward<selu_short_constant>),
        kernel("elu_exp_cancels", "elu", "f32", forward<elu_exp_cancels>),
        kernel("celu_unscaled_exponent", "celu", "bf16", forward<celu_unscaled_exponent>),
        kernel("hardshrink_keeps_edge", "hardshrink", "f16", forward<hardshrink_keeps_edge>),
        kernel("softshrink_loses_nan", "softshrink", "f32", forward<softshrink_loses_nan>),
        kernel("silu_gradient_constant_gate", "silu", "f32", forward<silu>,
               backward<silu_gradient_constant_gate>),
    });

}  // namespace
}  // namespace reference::scalars
