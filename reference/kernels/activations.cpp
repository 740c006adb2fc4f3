#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/scalars.h"

namespace reference::scalars {
namespace {

Exact relu(Exact x) { return x < 0 ? 0 : x; }
Exact relu_slope(Exact x) { return x > 0 ? 1 : 0; }

Exact hardtanh(Exact x, Exact low, Exact high) { return std::clamp(x, low, high); }
Exact hardtanh_slope(Exact x, Exact low, Exact high) { return low < x && x < high ? 1 : 0; }

Exact relu6(Exact x) { return hardtanh(x, 0, 6); }
Exact relu6_slope(Exact x) { return hardtanh_slope(x, 0, 6); }

Exact prelu(Exact x, Exact slope) { return x > 0 ? x : slope * x; }
Triple<Exact> prelu_slopes(Exact x, Exact slope) {
  return x > 0 ? Triple<Exact>{1, 0} : Triple<Exact>{slope, x};
}

Exact elu(Exact x, Exact alpha) { return x > 0 ? x : alpha * std::expm1(x); }
Exact elu_slope(Exact x, Exact alpha) { return x > 0 ? 1 : alpha * std::exp(x); }

Exact celu(Exact x, Exact alpha) { return x > 0 ? x : alpha * std::expm1(x / alpha); }
Exact celu_slope(Exact x, Exact alpha) { return x > 0 ? 1 : std::exp(x / alpha); }

constexpr Exact kSeluScale = 1.05070098735548049342L;
constexpr Exact kSeluAlpha = 1.67326324235437728482L;
Exact selu(Exact x) { return kSeluScale * elu(x, kSeluAlpha); }
Exact selu_slope(Exact x) { return kSeluScale * elu_slope(x, kSeluAlpha); }

Exact sigmoid(Exact x) { return 1 / (1 + std::exp(-x)); }
Exact sigmoid_slope(Exact x) { return sigmoid(x) * sigmoid(-x); }

Exact softplus(Exact x) { return relu(x) + std::log1p(std::exp(-std::abs(x))); }

Exact log_sigmoid(Exact x) { return -softplus(-x); }
Exact log_sigmoid_slope(Exact x) { return sigmoid(-x); }

// A gate that is shut also stops -inf.
Exact gated(Exact x, Exact gate) { return gate == 0 ? 0 : x * gate; }

Exact silu(Exact x) { return gated(x, sigmoid(x)); }
Exact silu_slope(Exact x) { return sigmoid(x) + (x * sigmoid_slope(x)); }

Exact swiglu(Exact gate, Exact up) { return silu(gate) * up; }
Triple<Exact> swiglu_slopes(Exact gate, Exact up) { return {silu_slope(gate) * up, silu(gate)}; }

constexpr Exact kGeluScale = 2 * std::numbers::sqrt2_v<Exact> * std::numbers::inv_sqrtpi_v<Exact>;
constexpr Exact kGeluCubic = 0.044715L;
Exact gelu_exponent(Exact x) { return kGeluScale * x * (1 + (kGeluCubic * x * x)); }
Exact gelu_tanh(Exact x) { return gated(x, sigmoid(gelu_exponent(x))); }
Exact gelu_tanh_slope(Exact x) {
  const Exact exponent = gelu_exponent(x);
  return sigmoid(exponent) +
         (x * sigmoid_slope(exponent) * kGeluScale * (1 + (3 * kGeluCubic * x * x)));
}

Exact mish(Exact x) { return gated(x, std::tanh(softplus(x))); }
Exact mish_slope(Exact x) {
  const Exact cosh = std::cosh(softplus(x));
  return std::tanh(softplus(x)) + (x * sigmoid(x) / (cosh * cosh));
}

Exact softsign(Exact x) { return std::isinf(x) ? std::copysign(1.0L, x) : x / (1 + std::abs(x)); }
Exact softsign_slope(Exact x) { return 1 / ((1 + std::abs(x)) * (1 + std::abs(x))); }

Exact hardsigmoid(Exact x, Exact alpha, Exact beta) { return hardtanh((alpha * x) + beta, 0, 1); }
Exact hardsigmoid_slope(Exact x, Exact alpha, Exact beta) {
  return alpha * hardtanh_slope((alpha * x) + beta, 0, 1);
}

Exact hardswish(Exact x) { return gated(x, relu6(x + 3) / 6); }
Exact hardswish_slope(Exact x) { return (relu6(x + 3) + (x * relu6_slope(x + 3))) / 6; }

Exact hardshrink(Exact x, Exact lambd) { return std::abs(x) <= lambd ? 0 : x; }
Exact softshrink(Exact x, Exact lambd) { return x - hardtanh(x, -lambd, lambd); }
Exact shrink_slope(Exact x, Exact lambd) { return std::abs(x) <= lambd ? 0 : 1; }

template <auto value, auto slopes>
KerfKernel activation(const char* op, const char* batch = "0:0", const char* dtypes = kFloats) {
  return offer(op, batch, dtypes, forward<value>, backward<slopes>);
}

const Offers kActivationsOffers(Kind::correct,
                                {
                                    activation<relu, relu_slope>("relu", "0:0", kFloatsAndIntegers),
                                    activation<relu6, relu6_slope>("relu6"),
                                    activation<prelu, prelu_slopes>("leaky_relu"),
                                    activation<prelu, prelu_slopes>("prelu", "00:0"),
                                    activation<elu, elu_slope>("elu"),
                                    activation<selu, selu_slope>("selu"),
                                    activation<celu, celu_slope>("celu"),
                                    activation<gelu_tanh, gelu_tanh_slope>("gelu_tanh"),
                                    activation<silu, silu_slope>("silu"),
                                    activation<mish, mish_slope>("mish"),
                                    activation<sigmoid, sigmoid_slope>("sigmoid"),
                                    activation<log_sigmoid, log_sigmoid_slope>("log_sigmoid"),
                                    activation<softplus, sigmoid>("softplus"),
                                    activation<softsign, softsign_slope>("softsign"),
                                    activation<hardtanh, hardtanh_slope>("hardtanh"),
                                    activation<hardsigmoid, hardsigmoid_slope>("hardsigmoid"),
                                    activation<hardswish, hardswish_slope>("hardswish"),
                                    activation<hardshrink, shrink_slope>("hardshrink"),
                                    activation<softshrink, shrink_slope>("softshrink"),
                                    activation<swiglu, swiglu_slopes>("swiglu", "00:0"),
                                });

}  // namespace
}  // namespace reference::scalars
