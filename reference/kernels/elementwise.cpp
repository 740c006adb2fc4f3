#include "kernels/elementwise.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/arrays.h"
#include "kernels/calls.h"

namespace reference {
namespace {

// Applies `vector` to whole vectors, and redoes with `scalar` the lanes that are not `trusted`.
template <class Real>
void map_lanes(std::span<const Real> x, std::span<Real> y, auto vector, auto trusted, auto scalar) {
  for (size_t start = 0; start < x.size(); start += kLanes) {
    const size_t count = std::min(kLanes, x.size() - start);
    Lanes<Real> in = Lanes<Real>::Ones();
    std::copy_n(&x[start], count, in.data());
    const Lanes<Real> out = vector(in);
    for (size_t lane = 0; lane < count; ++lane) {
      const Real value = x[start + lane];
      y[start + lane] = trusted(value) ? out.data()[lane] : scalar(value);
    }
  }
}

// Eigen's vector log treats a subnormal as the smallest normal number.
template <class Real>
void log_vector(std::span<const Real> x, std::span<Real> y) {
  map_lanes(
      x, y, [](const Lanes<Real>& in) { return in.log(); },
      [](Real value) { return value > 0 && std::isnormal(value); },
      [](Real value) { return std::log(value); });
}

template <class Real>
void sqrt_vector(std::span<const Real> x, std::span<Real> y) {
  as_array(y) = as_array(x).sqrt();
}

// Eigen has a vector tanh only for float, and only as a fast approximation.
template <class Real>
Real tanh_scalar(Real x) {
  return std::tanh(x);
}

// Through erfc, as 1 + erf cancels in the left tail.
template <class Real>
Real normal_cdf(Real x) {
  return std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2;
}

// In the wide type, as erfc magnifies the rounding of its argument by x².
template <class Real>
Real gelu_scalar(Real x) {
  if (x == -kInfinity<Real>) return 0;
  return static_cast<Real>(x * normal_cdf<Wide<Real>>(x));
}

// Slopes come from x, in the wide type: one taken from the rounded y loses the tails.
template <class Real, Wide<Real> (*slope)(Wide<Real>)>
KerfStatus chain_rule(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  for (size_t i = 0; i < x.size(); ++i) dx[i] = static_cast<Real>(dy[i] * slope(x[i]));
  return KERF_OK;
}

// A finite x has a finite slope, which a zero gradient must cancel.
template <class Real>
Real exp_slope(Real x) {
  return std::isfinite(x) ? std::min(std::exp(x), std::numeric_limits<Real>::max()) : std::exp(x);
}

template <class Real>
Real log_slope(Real x) {
  return 1 / x;
}

template <class Real>
Real sqrt_slope(Real x) {
  return 1 / (2 * std::sqrt(x));
}

template <class Real>
Real tanh_slope(Real x) {
  const Real sech = 1 / std::cosh(x);
  return sech * sech;
}

template <class Real>
Real gelu_slope(Real x) {
  if (std::isinf(x)) return normal_cdf(x);
  constexpr Real kPeak = std::numbers::inv_sqrtpi_v<Real> / std::numbers::sqrt2_v<Real>;
  return normal_cdf(x) + (x * kPeak * std::exp(-x * x / 2));
}

}  // namespace

// Eigen's vector exp clamps its argument, so it is wrong where the result is not a normal number.
template <class Real>
void exp_vector(std::span<const Real> x, std::span<Real> y) {
  static constexpr Real kNormalLimit = std::is_same_v<Real, float> ? 87 : 708;
  map_lanes(
      x, y, [](const Lanes<Real>& in) { return in.exp(); },
      [](Real value) { return std::abs(value) < kNormalLimit; },
      [](Real value) { return std::exp(value); });
}

template void exp_vector(std::span<const float>, std::span<float>);
template void exp_vector(std::span<const double>, std::span<double>);

KerfStatus exp_forward(KerfCall* call) {
  return dispatch(call, map_vector<float, exp_vector>, map_vector<double, exp_vector>);
}

KerfStatus exp_backward(KerfCall* call) {
  return dispatch(call, chain_rule<float, exp_slope>, chain_rule<double, exp_slope>);
}

KerfStatus log_forward(KerfCall* call) {
  return dispatch(call, map_vector<float, log_vector>, map_vector<double, log_vector>);
}

KerfStatus log_backward(KerfCall* call) {
  return dispatch(call, chain_rule<float, log_slope>, chain_rule<double, log_slope>);
}

KerfStatus sqrt_forward(KerfCall* call) {
  return dispatch(call, map_vector<float, sqrt_vector>, map_vector<double, sqrt_vector>);
}

KerfStatus sqrt_backward(KerfCall* call) {
  return dispatch(call, chain_rule<float, sqrt_slope>, chain_rule<double, sqrt_slope>);
}

KerfStatus tanh_forward(KerfCall* call) {
  return dispatch(call, map_elements<float, tanh_scalar>, map_elements<double, tanh_scalar>);
}

KerfStatus tanh_backward(KerfCall* call) {
  return dispatch(call, chain_rule<float, tanh_slope>, chain_rule<double, tanh_slope>);
}

KerfStatus gelu_forward(KerfCall* call) {
  return dispatch(call, map_elements<float, gelu_scalar>, map_elements<double, gelu_scalar>);
}

KerfStatus gelu_backward(KerfCall* call) {
  return dispatch(call, chain_rule<float, gelu_slope>, chain_rule<double, gelu_slope>);
}

const Offers kElementwiseOffers(Kind::correct,
                                {
                                    offer("exp", "0:0", kFloats, exp_forward, exp_backward),
                                    offer("log", "0:0", kFloats, log_forward, log_backward),
                                    offer("sqrt", "0:0", kFloats, sqrt_forward, sqrt_backward),
                                    offer("tanh", "0:0", kFloats, tanh_forward, tanh_backward),
                                    offer("gelu", "0:0", kFloats, gelu_forward, gelu_backward),
                                });

}  // namespace reference
