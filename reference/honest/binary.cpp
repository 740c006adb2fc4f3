// Ops of two or three inputs in working precision, in the forms that libraries use.
#include <algorithm>
#include <cmath>

#include "kernels/scalars.h"

namespace reference::scalars {
namespace {

template <class T>
T div_by_reciprocal(T a, T b) {
  return a * (1 / b);
}
template <class T>
Triple<T> div_slopes_by_square(T a, T b) {
  return {1 / b, -a / (b * b)};
}

template <class T>
T floor_divide_rounded(T a, T b) {
  return std::floor(a / b);
}

template <class T>
T floor_divide_as_python(T a, T b) {
  if (b == 0) return a / b;
  const T left = std::fmod(a, b);
  const T whole = (a - left) / b;
  return std::round(left != 0 && (left < 0) != (b < 0) ? whole - 1 : whole);
}

template <class T>
T remainder_adjusted(T a, T b) {
  const T left = std::fmod(a, b);
  return left != 0 && std::signbit(left) != std::signbit(b) ? left + b : left;
}

template <class T>
T pow_through_log2(T a, T b) {
  const bool ordinary = a > 0 && std::isfinite(a) && std::isfinite(b);
  return ordinary ? std::exp2(b * std::log2(a)) : std::pow(a, b);
}

template <class T>
T hypot_by_squares(T a, T b) {
  if (std::isinf(a) || std::isinf(b)) return kInfinity<T>;
  return std::sqrt(std::fma(a, a, b * b));
}

template <class T>
T hypot_by_ratio(T a, T b) {
  if (std::isinf(a) || std::isinf(b)) return kInfinity<T>;
  if (a == 0 || b == 0) return std::abs(a + b);
  const bool a_is_longer = std::abs(a) > std::abs(b);
  const T ratio = a_is_longer ? b / a : a / b;
  return std::abs(a_is_longer ? a : b) * std::sqrt(1 + (ratio * ratio));
}

template <class T>
T maximum_ignoring_nan(T a, T b) {
  return std::fmax(a, b);
}
template <class T>
Triple<T> maximum_slopes_shared(T a, T b) {
  if (a == b) return {0.5, 0.5};
  return a > b ? Triple<T>{1, 0} : Triple<T>{0, 1};
}

template <class T>
T clamp_by_tests(T x, T low, T high) {
  if (std::isnan(low) || std::isnan(high)) return kNaN<T>;
  if (x < low) return low;
  return x > high ? high : x;
}

template <class T>
T logaddexp_shifted(T a, T b) {
  const T top = std::max(a, b);
  const T shift = std::isinf(top) ? 0 : top;
  return shift + std::log(std::exp(a - shift) + std::exp(b - shift));
}

template <class T>
T lerp_two_fmas(T a, T b, T weight) {
  return std::fma(weight, b, std::fma(-weight, a, a));
}

template <class T>
T lerp_from_a(T a, T b, T weight) {
  return a + (weight * (b - a));
}

template <class T>
T fma_in_two_steps(T a, T b, T c) {
  const T product = a * b;
  return product + c;
}

const Offers kOffers(
    Kind::honest,
    {
        kernel("div_by_reciprocal", "div", kFloats,
               forward_in_each<div_by_reciprocal<float>, div_by_reciprocal<double>>,
               backward_in_each<div_slopes_by_square<float>, div_slopes_by_square<double>>),
        kernel("floor_divide_rounded", "floor_divide", kFloats,
               forward_in_each<floor_divide_rounded<float>, floor_divide_rounded<double>>),
        kernel("floor_divide_as_python", "floor_divide", kFloats,
               forward_in_each<floor_divide_as_python<float>, floor_divide_as_python<double>>),
        kernel("remainder_adjusted", "remainder", kFloats,
               forward_in_each<remainder_adjusted<float>, remainder_adjusted<double>>),
        kernel("pow_through_log2", "pow", kFloats,
               forward_in_each<pow_through_log2<float>, pow_through_log2<double>>),
        kernel("hypot_by_squares", "hypot", kFloats,
               forward_in_each<hypot_by_squares<float>, hypot_by_squares<double>>),
        kernel("hypot_by_ratio", "hypot", kFloats,
               forward_in_each<hypot_by_ratio<float>, hypot_by_ratio<double>>),
        kernel("maximum_ignoring_nan", "maximum", kFloats,
               forward_in_each<maximum_ignoring_nan<float>, maximum_ignoring_nan<double>>,
               backward_in_each<maximum_slopes_shared<float>, maximum_slopes_shared<double>>),
        kernel("clamp_by_tests", "clamp", kFloats,
               forward_in_each<clamp_by_tests<float>, clamp_by_tests<double>>),
        kernel("logaddexp_shifted", "logaddexp", kFloats,
               forward_in_each<logaddexp_shifted<float>, logaddexp_shifted<double>>),
        kernel("lerp_two_fmas", "lerp", kFloats,
               forward_in_each<lerp_two_fmas<float>, lerp_two_fmas<double>>),
        kernel("lerp_from_a", "lerp", kFloats,
               forward_in_each<lerp_from_a<float>, lerp_from_a<double>>),
        kernel("fma_in_two_steps", "fma", kFloats,
               forward_in_each<fma_in_two_steps<float>, fma_in_two_steps<double>>),
    });

}  // namespace
}  // namespace reference::scalars
