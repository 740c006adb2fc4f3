#include <algorithm>
#include <cmath>

#include "kernels/scalars.h"

namespace reference::scalars {
namespace {

double divide(double a, double b) { return a / b; }

// The first operand goes through float, which drops the low bits beyond 2^24.
int64_t add_through_float(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<float>(a)) + b;
}

// C's division rounds a negative quotient up.
int64_t floor_divide_truncates(int64_t a, int64_t b) { return b == 0 ? 0 : a / b; }

// A remainder of 0 is moved by b too when the signs differ.
float remainder_moves_zero(float a, float b) {
  const float left = std::fmod(a, b);
  return a != 0 && (a < 0) != (b < 0) ? left + b : left;
}

// b < 0 misses the sign of -0.
float copysign_by_comparison(float a, float b) { return b < 0 ? -std::abs(a) : std::abs(a); }

// A NaN is kept in one operand and dropped in the other.
float maximum_nan_by_operand(float a, float b) { return a > b ? a : b; }

// Only +inf is guarded, so two entries of -inf are subtracted.
float logaddexp_masked_pair(float a, float b) {
  if (a == kInfinity<float> && a == b) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// a = 0 is not treated apart, so 0 * log(0) is NaN.
float xlogy_unguarded(float a, float b) { return a * std::log(b); }

// The divisor's gradient lacks its minus sign.
Triple<double> div_gradient_sign(double a, double b) { return {1 / b, a / b / b}; }

const Offers kBinaryOffers(
    Kind::faulty,
    {
        kernel("add_through_float", "add", "i32", forward<add_through_float>),
        kernel("floor_divide_truncates", "floor_divide", "i8", forward<floor_divide_truncates>),
        kernel("remainder_moves_zero", "remainder", "f16", forward<remainder_moves_zero>),
        kernel("copysign_by_comparison", "copysign", "f32", forward<copysign_by_comparison>),
        kernel("maximum_nan_by_operand", "maximum", "f32", forward<maximum_nan_by_operand>),
        kernel("logaddexp_masked_pair", "logaddexp", "f32", forward<logaddexp_masked_pair>),
        kernel("xlogy_unguarded", "xlogy", "f16", forward<xlogy_unguarded>),
        kernel("div_gradient_sign", "div", "f32", forward<divide>, backward<div_gradient_sign>),
    });

}  // namespace
}  // namespace reference::scalars
