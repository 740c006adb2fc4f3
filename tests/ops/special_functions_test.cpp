#include <gtest/gtest.h>

#include "frontend/lookup.h"
#include "generate/edge_values.h"
#include "generate/rng.h"
#include "numeric/special_functions.h"
#include "support/judging.h"

namespace kerf::test::special {
namespace {

std::string of(const std::string& op, const std::string& inputs, const std::string& y,
               DType dtype = DType::f32, const std::string& settings = "") {
  return verdict(typed(op, inputs, dtype), y, settings);
}

TEST(special_ops, a_result_that_fits_may_not_overflow_early) {
  EXPECT_EQ(of("i0", R"("x": [713, -inf])", "[6.705128263670996e307, inf]", DType::f64), "pass");
  EXPECT_EQ(of("i0", R"("x": [713])", "[inf]", DType::f64), "error[nonfinite]");
  EXPECT_EQ(of("erfcx", R"("x": [1e30, inf, -inf])", "[5.641896e-31, 0, inf]"), "pass");
  EXPECT_EQ(of("log_ndtr", R"("x": [-1e10, 10, inf])", "[-5e19, -7.619853e-24, 0]"), "pass");
}

TEST(special_ops, the_steps_of_a_definition_may_round_and_overflow) {
  EXPECT_EQ(of("log_ndtr", R"("x": [-2e19])", "[-inf]"), "warning[overflow]");
  EXPECT_EQ(of("log_ndtr", R"("x": [-1e19])", "[-inf]"), "error[nonfinite]");
  EXPECT_EQ(of("erfcx", R"("x": [0.9849887])", "[0.4317202]"), "pass");
  EXPECT_EQ(of("erfcx", R"("x": [0.9849887])", "[0.431725]"), "error[value]");
}

TEST(special_ops, have_their_limits_at_poles_and_at_the_ends_of_their_domains) {
  EXPECT_EQ(of("gamma", R"("x": [0, -0.0, -3, -1.5])", "[inf, -inf, nan, 2.3632718]"), "pass");
  EXPECT_EQ(of("gamma", R"("x": [-0.0])", "[inf]"), "error[nonfinite]");
  EXPECT_EQ(of("ndtri", R"("x": [0, 0.5, 1, 2])", "[-inf, 0, inf, nan]"), "pass");
  EXPECT_EQ(of("sinc", R"("x": [0, 0.5, 3, inf])", "[1, 0.63661975, 0, 0]"), "pass");
  EXPECT_EQ(of("sinc", R"("x": [1])", "[-2.8e-8]"), "warning[tail]");
  EXPECT_EQ(of("sinc", R"("x": [inf])", "[nan]"), "warning[limit]");
  EXPECT_EQ(of("gammainc", R"("a": [2, 2, inf], "x": [0, inf, 2])", "[0, 1, 0]"), "pass");
  EXPECT_EQ(of("gammainc", R"("a": [nan], "x": [0])", "[0]"), "error[nonfinite]");
  EXPECT_EQ(of("gammaincc", R"("a": [1e-20], "x": [1])", "[2.1938393e-21]"), "pass");
}

// In any real type, some of these quotients round to just above 1.
TEST(special_ops, a_tiny_input_stays_right_beside_one_that_needs_a_laxer_model) {
  EXPECT_EQ(of("sinc", R"("x": [inf, 1e-300, 3e-200, 7e-100, 5e-40, 9e-250, 2.3e-150, 1.7e-77])",
               "[nan, 1, 1, 1, 1, 1, 1, 1]", DType::f64),
            "warning[limit]");
}

double distance(long double screened, const BigFloat& exact) {
  return static_cast<double>(real::abs(screened / exact - 1));
}

// The screen's margin for f64 is 2^-8 of 8 ULP, which is at least 2^-58.
TEST(special_ops, long_doubles_agree_with_mpfr_within_the_screens_margin) {
  const BigFloat::Precision precision(128);
  Rng rng(1);
  for (int i = 0; i < 200; ++i) {
    const double x = 50 * rng.unit() - 25, p = std::exp2(-std::exp2(10 * rng.unit()) + 0.5);
    EXPECT_LT(distance(real::scaled_bessel_i<long double>(i % 2, x),
                       real::scaled_bessel_i<BigFloat>(i % 2, x)),
              0x1p-58)
        << x;
    EXPECT_LT(distance(real::scaled_erfc<long double>(x), real::scaled_erfc<BigFloat>(x)), 0x1p-58)
        << x;
    EXPECT_LT(distance(real::gamma<long double>(6 * x), real::gamma<BigFloat>(6 * x)), 0x1p-58)
        << x;
    const BigFloat quantile = real::normal_quantile<BigFloat>(p);
    EXPECT_LT(distance(real::normal_quantile<long double>(p), quantile), 0x1p-58) << p;
    EXPECT_LT(distance(p, real::exp(real::log_normal_cdf(quantile))), 0x1p-100) << p;
  }
}

// Its allowance is 16 ULP, and four roundings of x, which move a tail by about |x - a| + √a each.
TEST(special_ops, the_incomplete_gamma_function_agrees_with_that_of_mpfr) {
  const BigFloat::Precision precision(256);
  Rng rng(1);
  for (int i = 0; i < 200; ++i) {
    const double a = std::exp2(i % 4 == 0 ? -60 * rng.unit() : 8 * rng.unit());
    const double x = std::max(a, 1.0) * std::exp2(4 * rng.unit() - 2);
    const BigFloat upper = BigFloat(a).apply(mpfr_gamma_inc, x) / real::gamma<BigFloat>(a);
    const auto screened = real::incomplete_gamma<long double>(a, x);
    const double margin = 0x1p-61 * (16 + 4 * (std::abs(x - a) + std::sqrt(a)));
    EXPECT_LT(distance(screened.upper, upper), margin) << a << " " << x;
    if (upper < 1 - BigFloat(0x1p-150)) {
      EXPECT_LT(distance(screened.lower, 1 - upper), margin) << a << " " << x;
    }
    const BigFloat confirmed = real::incomplete_gamma<BigFloat>(a, x).upper;
    EXPECT_LT(static_cast<double>(real::abs(confirmed / upper - 1)), 0x1p-60) << a << " " << x;
  }
}

bool is_tried(const std::string& op, DType dtype, double low, double high) {
  const Tensor values = edge_values(find_op(op), dtype);
  for (int64_t i = 0; i < values.size(); ++i) {
    if (values.real(i) >= low && values.real(i) <= high) return true;
  }
  return false;
}

TEST(derived_thresholds, are_on_both_sides_of_an_overflow_and_a_little_inside) {
  for (const float x : {88.72283F, 88.72284F}) EXPECT_TRUE(is_tried("exp", DType::f32, x, x)) << x;
  EXPECT_TRUE(is_tried("exp", DType::f32, 88.72, 88.722));
  EXPECT_TRUE(is_tried("i0", DType::f64, 713.98, 713.99));
  EXPECT_TRUE(is_tried("gamma", DType::f16, 9.2, 9.25));
}

TEST(derived_thresholds, include_zeros_kinks_and_where_a_result_settles_or_vanishes) {
  EXPECT_TRUE(is_tried("digamma", DType::f64, 1.46163214496836, 1.46163214496837));
  EXPECT_TRUE(is_tried("lgamma", DType::f32, -2.457025, -2.457024));
  EXPECT_TRUE(is_tried("erf", DType::f32, 3.91, 3.92));
  EXPECT_TRUE(is_tried("erfc", DType::f32, 10.05, 10.06));
  EXPECT_TRUE(is_tried("relu6", DType::bf16, 6, 6));
  EXPECT_TRUE(is_tried("hardtanh", DType::f32, -2.5, -2.5));
  EXPECT_TRUE(is_tried("hardshrink", DType::f64, 0.3, 0.3));
  // Only its slope changes its sign there.
  EXPECT_TRUE(is_tried("hardswish", DType::f32, -1.5, -1.5));
}

TEST(derived_thresholds, reach_a_formula_through_its_ops) {
  EXPECT_TRUE(is_tried("y[n] = i0(x[n]) * z[n]", DType::f32, 91.9, 91.91));
}

TEST(elementwise_extensions, use_their_attributes) {
  EXPECT_EQ(of("sub+alpha", R"("a": [1], "b": [100], "alpha": 3)", "[-43]", DType::i8), "pass");
  EXPECT_EQ(of("softplus+beta", R"("x": [0, 3], "beta": 2, "threshold": 5)", "[0.3465736, 3]"),
            "pass");
  EXPECT_EQ(of("logit+eps", R"("x": [-1, nan], "eps": 0.25)", "[-1.0986123, nan]"), "pass");
  EXPECT_EQ(of("selu+constants", R"("x": [1, -inf], "alpha": 2, "gamma": 3)", "[3, -6]"), "pass");
  EXPECT_EQ(of("round+decimals", R"("x": [0.25, 0.26], "decimals": 1)", "[0.2, 0.3]"), "pass");
  EXPECT_EQ(of("round+decimals", R"("x": [0.25], "decimals": 1)", "[0.3]"), "error[value]");
}

TEST(elementwise_extensions, a_scalar_counts_in_full_or_is_refused) {
  const std::string wide = R"("a": [100], "b": 200)";
  EXPECT_EQ(of("floor_divide+scalar", wide, "[0]", DType::i8), "pass");
  EXPECT_EQ(of("floor_divide+scalar", wide, "[-2]", DType::i8), "error[value]");
  EXPECT_EQ(of("add+scalar", wide, "[44]", DType::i8), "pass");
  EXPECT_EQ(verdict(typed("add+scalar", wide, DType::i8), refusal()), "pass");
  EXPECT_EQ(of("fmod+scalar", R"("a": [1.6875], "b": 0.564)", "[0]", DType::bf16),
            "warning[precision]");
  const std::string large = R"("a": [0.5], "b": 100000)";
  EXPECT_EQ(of("mul+scalar", large, "[49984]", DType::f16), "pass");
  EXPECT_EQ(of("mul+scalar", large, "[inf]", DType::f16), "error[nonfinite]");
  EXPECT_EQ(of("mul+scalar", large, "[inf]", DType::f16, "rounding=step"), "pass");
}

TEST(elementwise_extensions, a_narrow_operand_does_not_narrow_the_result) {
  EXPECT_EQ(of("add+mixed", R"("a": [4097], "b": [1])", "[4098]"), "pass");
  EXPECT_NE(of("add+mixed", R"("a": [4097], "b": [1])", "[4096]"), "pass");
  EXPECT_EQ(of("mul+mixed_int", R"("a": [1000], "b": [-3])", "[-3000]", DType::i64), "pass");
}

}  // namespace
}  // namespace kerf::test::special
