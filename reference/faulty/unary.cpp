#include "kernels/unary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace reference::unary {
namespace {

// The sum rounds up for the number just below 1/2, and for odd numbers from 2^23.
float round_adds_half(float x) { return std::copysign(std::floor(std::abs(x) + 0.5F), x); }

// Has no guard for numbers that an int32 cannot hold, which convert to its lowest.
float floor_through_int32(float x) {
  if (!std::isfinite(x)) return x;
  const auto whole =
      static_cast<float>(std::abs(x) < 0x1p31F ? static_cast<int32_t>(x) : INT32_MIN);
  return whole > x ? whole - 1 : whole;
}

// C's abs, where llabs was meant.
int64_t abs_of_int(int64_t x) { return std::abs(int64_t{static_cast<int32_t>(x)}); }

// The Newton step multiplies 0 by inf at zero.
float rsqrt_unguarded_newton(float x) {
  const float y = 1 / std::sqrt(x);
  return std::isinf(x) ? y : y * (1.5F - x * y * y / 2);
}

// 1/3 is rounded, and the logarithm of x magnifies that. A Newton step repairs it, but is left out
// where its cube might overflow.
double cbrt_through_pow(double x) {
  const double y = std::copysign(std::pow(std::abs(x), 1.0 / 3), x);
  return x == 0 || std::abs(x) > 1e300 ? y : y - (y - x / (y * y)) / 3;
}

float expm1_subtracts_one(float x) { return std::exp(x) - 1; }

// The series for small x is used a little too far out.
float log1p_short_series(float x) {
  return std::abs(x) < 0.125F ? x * (1 - x * (0.5F - x * (1.0F / 3 - x / 4))) : std::log1p(x);
}

// Ported from the float kernel with its constant.
double sin_float_pi(double x) {
  return std::sin(std::remainder(x, 2 * double{std::numbers::pi_v<float>}));
}

// Clamps to the domain, which hides arguments that have no result.
float acos_clamps(float x) { return std::acos(std::clamp(x, -1.0F, 1.0F)); }

// exp overflows a little before cosh does.
float cosh_exp_overflow(float x) { return (std::exp(x) + std::exp(-x)) / 2; }

float asinh_square_overflow(float x) {
  if (std::abs(x) < 1) return std::asinh(x);
  return std::copysign(std::log(std::abs(x) + std::sqrt(x * x + 1)), x);
}

// The clamp before the polynomial drops NaN.
float erf_clamp_drops_nan(float x) { return std::erf(std::fmax(std::fmin(x, 4.0F), -4.0F)); }

// The reflection takes the logarithm of the sine, and not of its size.
float lgamma_signed_sine(float x) {
  const bool negative_gamma = x < 0 && x != std::floor(x) && std::fmod(std::floor(x), 2.0F) != 0;
  return negative_gamma ? kNaN<float> : static_cast<float>(std::lgamma(double{x}));
}

constexpr auto kAtan = [](auto x) { return std::atan(x); };
constexpr auto kLog10 = [](auto x) { return std::log10(x); };
// atanh's slope.
constexpr auto kAtanSlopeWrongSign = [](auto x) { return 1 / (1 - x * x); };
// ln 10 to five digits.
constexpr auto kLog10SlopeShortConstant = [](auto x) { return 1 / (x * 2.3026); };

KerfKernel with_halves_away(KerfKernel rounder) {
  rounder.fixed_attrs = "halves=away";
  return rounder;
}

const Offers kUnaryOffers(
    Kind::faulty,
    {
        with_halves_away(kernel("round_adds_half", "round", "f32",
                                map_elements<float, round_adds_half>)),
        kernel("floor_through_int32", "floor", "f32", map_elements<float, floor_through_int32>),
        kernel("abs_of_int", "abs", "i64", map_elements<int64_t, abs_of_int>),
        kernel("rsqrt_unguarded_newton", "rsqrt", "f32",
               map_elements<float, rsqrt_unguarded_newton>),
        kernel("cbrt_through_pow", "cbrt", "f64", map_elements<double, cbrt_through_pow>),
        kernel("expm1_subtracts_one", "expm1", "f32", map_elements<float, expm1_subtracts_one>),
        kernel("log1p_short_series", "log1p", "f32", map_elements<float, log1p_short_series>),
        kernel("sin_float_pi", "sin", "f64", map_elements<double, sin_float_pi>),
        kernel("acos_clamps", "acos", "f16", map_elements<float, acos_clamps>),
        kernel("cosh_exp_overflow", "cosh", "f32", map_elements<float, cosh_exp_overflow>),
        kernel("asinh_square_overflow", "asinh", "f32", map_elements<float, asinh_square_overflow>),
        kernel("erf_clamp_drops_nan", "erf", "f32", map_elements<float, erf_clamp_drops_nan>),
        kernel("lgamma_signed_sine", "lgamma", "f32", map_elements<float, lgamma_signed_sine>),
        kernel("atan_gradient_wrong_sign", "atan", "f32", forward<kAtan>,
               backward<kAtanSlopeWrongSign>),
        kernel("log10_gradient_short_constant", "log10", "f32", forward<kLog10>,
               backward<kLog10SlopeShortConstant>),
    });

}  // namespace
}  // namespace reference::unary
