// Activations in working precision, in the forms that libraries and model code use.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/scalars.h"

namespace reference::scalars {
namespace {

template <class T>
T relu_by_comparison(T x) {
  return x > 0 ? x : 0;
}
template <class T>
T relu_slope_one_at_zero(T x) {
  return x >= 0 ? 1 : 0;
}

template <class T>
T relu6_min_first(T x) {
  return std::fmax(std::fmin(x, T{6}), T{0});
}

template <class T>
T leaky_relu_two_terms(T x, T alpha) {
  return std::fmax(x, T{0}) + (alpha * std::fmin(x, T{0}));
}

template <class T>
T elu_exp_minus_one(T x, T alpha) {
  return x > 0 ? x : alpha * (std::exp(x) - 1);
}
template <class T>
T elu_slope_from_result(T x, T alpha) {
  return x > 0 ? 1 : (alpha * std::expm1(x)) + alpha;
}

template <class T>
T sigmoid_plain(T x) {
  return 1 / (1 + std::exp(-x));
}
template <class T>
T sigmoid_slope_from_result(T x) {
  const T y = sigmoid_plain(x);
  return y * (1 - y);
}

template <class T>
T sigmoid_reflected(T x) {
  const T small = std::exp(-std::abs(x));
  const T left = small * (1 / (1 + small));
  return x > 0 ? 1 - left : left;
}

template <class T>
T sigmoid_through_tanh(T x) {
  return std::fma(std::tanh(x / 2), T{0.5}, T{0.5});
}

template <class T>
T silu_quotient(T x) {
  return x / (1 + std::exp(-x));
}
template <class T>
T silu_slope(T x) {
  const T gate = sigmoid_plain(x);
  return gate * (1 + (x * (1 - gate)));
}

template <class T>
T swiglu_exp2(T gate, T up) {
  return gate * (1 / (1 + std::exp2(-gate * std::numbers::log2e_v<T>))) * up;
}

template <class T>
T gelu_one_plus_erf(T x) {
  return x / 2 * (1 + std::erf(x * (1 / std::numbers::sqrt2_v<T>)));
}

template <class T>
T gelu_tanh_textbook(T x) {
  constexpr T kScale = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
  return x / 2 * (1 + std::tanh(kScale * (x + (static_cast<T>(0.044715) * x * x * x))));
}

template <class T>
T softplus_threshold(T x) {
  return x > 20 ? x : std::log1p(std::exp(x));
}
template <class T>
T softplus_threshold_slope(T x) {
  return x > 20 ? 1 : std::exp(x) / (std::exp(x) + 1);
}

template <class T>
T log_sigmoid_without_log1p(T x) {
  return std::min(x, T{0}) - std::log(1 + std::exp(-std::abs(x)));
}

template <class T>
T mish_one_exp(T x) {
  if (x > 20) return x;
  const T grown = std::exp(x);
  const T top = grown * (grown + 2);
  return x * top / (top + 2);
}

template <class T>
T hardsigmoid_fused(T x, T alpha, T beta) {
  return std::clamp(std::fma(alpha, x, beta), T{0}, T{1});
}

template <class T>
T hardswish_scaled_first(T x) {
  return x * (T{1} / 6) * std::clamp(x + 3, T{0}, T{6});
}
template <class T>
T hardswish_slope(T x) {
  if (x <= -3) return 0;
  return x < 3 ? (x / 3) + T{0.5} : 1;
}

const Offers kOffers(
    Kind::honest,
    {
        kernel("relu_by_comparison", "relu", kFloats,
               forward_in_each<relu_by_comparison<float>, relu_by_comparison<double>>,
               backward_in_each<relu_slope_one_at_zero<float>, relu_slope_one_at_zero<double>>),
        kernel("relu6_min_first", "relu6", kFloats,
               forward_in_each<relu6_min_first<float>, relu6_min_first<double>>),
        kernel("leaky_relu_two_terms", "leaky_relu", kFloats,
               forward_in_each<leaky_relu_two_terms<float>, leaky_relu_two_terms<double>>),
        kernel("elu_exp_minus_one", "elu", kFloats,
               forward_in_each<elu_exp_minus_one<float>, elu_exp_minus_one<double>>,
               backward_in_each<elu_slope_from_result<float>, elu_slope_from_result<double>>),
        kernel(
            "sigmoid_plain", "sigmoid", kFloats,
            forward_in_each<sigmoid_plain<float>, sigmoid_plain<double>>,
            backward_in_each<sigmoid_slope_from_result<float>, sigmoid_slope_from_result<double>>),
        kernel("sigmoid_reflected", "sigmoid", kFloats,
               forward_in_each<sigmoid_reflected<float>, sigmoid_reflected<double>>),
        kernel("sigmoid_through_tanh", "sigmoid", kFloats,
               forward_in_each<sigmoid_through_tanh<float>, sigmoid_through_tanh<double>>),
        kernel("silu_quotient", "silu", kFloats,
               forward_in_each<silu_quotient<float>, silu_quotient<double>>,
               backward_in_each<silu_slope<float>, silu_slope<double>>),
        kernel("swiglu_exp2", "swiglu", kFloats,
               forward_in_each<swiglu_exp2<float>, swiglu_exp2<double>>),
        kernel("gelu_one_plus_erf", "gelu", kFloats,
               forward_in_each<gelu_one_plus_erf<float>, gelu_one_plus_erf<double>>),
        kernel("gelu_tanh_textbook", "gelu_tanh", kFloats,
               forward_in_each<gelu_tanh_textbook<float>, gelu_tanh_textbook<double>>),
        kernel("softplus_threshold", "softplus", kFloats,
               forward_in_each<softplus_threshold<float>, softplus_threshold<double>>,
               backward_in_each<softplus_threshold_slope<float>, softplus_threshold_slope<double>>),
        kernel(
            "log_sigmoid_without_log1p", "log_sigmoid", kFloats,
            forward_in_each<log_sigmoid_without_log1p<float>, log_sigmoid_without_log1p<double>>),
        kernel("mish_one_exp", "mish", kFloats,
               forward_in_each<mish_one_exp<float>, mish_one_exp<double>>),
        kernel("hardsigmoid_fused", "hardsigmoid", kFloats,
               forward_in_each<hardsigmoid_fused<float>, hardsigmoid_fused<double>>),
        kernel("hardswish_scaled_first", "hardswish", kFloats,
               forward_in_each<hardswish_scaled_first<float>, hardswish_scaled_first<double>>,
               backward_in_each<hardswish_slope<float>, hardswish_slope<double>>),
    });

}  // namespace
}  // namespace reference::scalars
