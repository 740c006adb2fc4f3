#include <gtest/gtest.h>

#include "frontend/lookup.h"
#include "generate/rng.h"
#include "numeric/special_functions.h"
#include "ops/oracle.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

std::string judged(const std::string& op, const std::string& x, const std::string& y,
                   DType dtype = DType::f32, const std::string& settings = "") {
  return verdict(typed(op, R"("x": )" + x, dtype), y, settings);
}

TEST(unary, exact_ops_get_no_allowance_from_any_model) {
  EXPECT_EQ(judged("floor", "[0.99999994, -0.5]", "[0, -1]"), "pass");
  EXPECT_EQ(judged("floor", "[0.99999994]", "[1]"), "error[value]");
  EXPECT_EQ(judged("round", "[0.49999997]", "[1]"), "error[value]");
  EXPECT_EQ(judged("abs", "[-1]", "[1.0000001]"), "error[value]");
  EXPECT_EQ(judged("ceil", "[1e-40]", "[0]"), "warning[flush]");
}

TEST(unary, halves_go_to_even_unless_the_attribute_says_away) {
  EXPECT_EQ(judged("round", "[0.5, 1.5, -2.5]", "[0, 2, -2]"), "pass");
  EXPECT_EQ(judged("round", "[0.5]", "[1]"), "error[value]");
  EXPECT_EQ(judged("round", R"([0.5, 1.5, -2.5], "halves": "away")", "[1, 2, -3]"), "pass");
}

TEST(unary, the_sign_of_nan_is_nan_or_zero_until_pinned) {
  EXPECT_EQ(judged("sign", "[nan]", "[nan]"), "pass");
  EXPECT_EQ(judged("sign", "[nan]", "[0]"), "pass");
  EXPECT_EQ(judged("sign", "[nan]", "[1]"), "error[value]");
  EXPECT_EQ(judged("sign", "[nan]", "[0]", DType::f32, "sign.nan=nan"), "error[nonfinite]");
}

TEST(unary, integers_wrap) {
  EXPECT_EQ(judged("abs", "[-128]", "[-128]", DType::i8), "pass");
  EXPECT_EQ(judged("abs", "[-128]", "[127]", DType::i8), "error[value]");
  EXPECT_EQ(judged("neg", "[1]", "[255]", DType::u8), "pass");
  EXPECT_EQ(judged("square", "[4294967297]", "[8589934593]", DType::i64), "pass");
}

TEST(unary, no_model_excuses_the_wrong_side_of_a_pole_or_of_a_domain) {
  EXPECT_EQ(judged("reciprocal", "[-0.0, 0]", "[-inf, inf]"), "pass");
  EXPECT_EQ(judged("reciprocal", "[-0.0]", "[inf]"), "error[nonfinite]");
  EXPECT_EQ(judged("asin", "[1]", "[nan]"), "error[nonfinite]");
  EXPECT_EQ(judged("acos", "[1.0000001]", "[0]"), "error[nonfinite]");
  EXPECT_EQ(judged("atanh", "[1]", "[8.5]"), "error[nonfinite]");
  EXPECT_EQ(judged("lgamma", "[-3]", "[14]"), "error[nonfinite]");
  EXPECT_EQ(judged("digamma", "[0, -0.0, -3]", "[-inf, inf, nan]"), "pass");
  EXPECT_NE(judged("digamma", "[-3]", "[0]").find("error"), std::string::npos);
}

TEST(unary, absolute_or_conditional_accuracy_is_a_warning) {
  EXPECT_EQ(judged("lgamma", "[1]", "[-2e-6]"), "warning[tail]");
  EXPECT_EQ(judged("lgamma", "[1]", "[1e-5]"), "error[value]");
  EXPECT_EQ(judged("sin", "[1000000]", "[-0.3]"), "warning[conditioning]");
  EXPECT_EQ(judged("sin", "[1000000]", "[0.3]"), "error[value]");
}

TEST(unary, sinc_of_a_product_that_is_rounded_to_16_bits_is_a_warning) {
  EXPECT_EQ(judged("sinc", "[1]", "[0.000309]", DType::bf16), "warning[precision]");
  EXPECT_EQ(judged("sinc", "[1]", "[0.05]", DType::bf16), "error[value]");
}

TEST(unary, exp10_ends_where_the_dtype_does) {
  EXPECT_EQ(judged("exp10", "[3, -inf, 38.5, 38.6, -46]", "[1000, 0, 3.1622777e38, inf, 0]"),
            "pass");
  EXPECT_EQ(judged("exp10", "[38.5]", "[inf]"), "error[nonfinite]");
  EXPECT_EQ(judged("exp10", "[30]", "[1.000003e30]"), "warning[conditioning]");
}

std::string with_gradient(const std::string& op, const std::string& x, const std::string& y,
                          const std::string& dy, const std::string& dx) {
  return verdict(with_upstream(typed(op, R"("x": )" + x), dy),
                 Outcome{.outputs = {tensor(y)}, .input_grads = {tensor(dx)}});
}

// In steps of the least subnormal: dy is 805, dy · y rounds from 80.5 to 81, and 185.4 becomes 187.
TEST(unary, a_gradient_may_apply_its_constant_last) {
  EXPECT_EQ(with_gradient("exp10", "[-1]", "[0.1]", "[1.128e-42]", "[2.62e-43]"),
            "warning[overflow]");
  EXPECT_EQ(with_gradient("exp10", "[-1]", "[0.1]", "[1.128e-42]", "[2.7e-43]"), "error[gradient]");
}

// dy is 3 steps, and half of it rounds to 2. So 1,536 steps become 2,048.
TEST(unary, a_gradient_may_apply_its_constant_first) {
  const auto of_sqrt = [](const std::string& dy, const std::string& dx) {
    return with_gradient("sqrt", "[9.5367431640625e-7]", "[0.0009765625]", dy, dx);
  };
  EXPECT_EQ(of_sqrt("[4.2e-45]", "[2.87e-42]"), "warning[overflow]");
  EXPECT_EQ(of_sqrt("[4.2e-45]", "[4.305e-42]"), "error[gradient]");
  EXPECT_EQ(of_sqrt("[3]", "[2048]"), "error[gradient]");
  EXPECT_EQ(with_gradient("log2", "[4]", "[2]", "[3e38]", "[inf]"), "warning[overflow]");
  EXPECT_EQ(with_gradient("log2", "[4]", "[2]", "[3e37]", "[inf]"), "error[gradient]");
}

Bound<double> result_for(const Op& op, const Bound<double>& x, bool gradient) {
  const Arithmetic<double> m{Model{}};
  const Choices choices;
  Evaluation<double> e = evaluate<double>(op, m, choices, {{DType::f32, {1}, {x}}});
  if (!gradient) return e.out[0][0];
  differentiate<double>(op, e, {{DType::f32, {1}, {Bound<double>::exact(1)}}});
  return e.in_grad[0][0];
}

void expect_points_inside(const Op& op, double lo, double width, bool gradient) {
  const Bound<double> y = result_for(op, {lo + width / 3, lo, lo + width}, gradient);
  for (int step = 0; step <= 16; ++step) {
    const double x = lo + width * step / 16;
    const double point = result_for(op, Bound<double>::exact(x), gradient).ideal;
    ASSERT_TRUE(std::isnan(point) ? y.may_nan || gradient : y.contains(point))
        << op.name << (gradient ? "'" : "") << " at " << x << " from " << lo << " by " << width;
  }
}

TEST(unary, an_interval_covers_the_extrema_and_poles_inside_it) {
  Rng rng(1);
  for (const char* name :
       {"abs", "square", "reciprocal", "rsqrt", "sin", "cos", "tan", "cosh", "asin", "acosh",
        "logit", "erfinv", "lgamma", "digamma", "gamma", "sinc", "i0", "i1e"}) {
    for (int i = 0; i < 600; ++i) {
      const double lo = 12 * rng.unit() - 8, width = std::exp2(3 - 9 * rng.unit());
      expect_points_inside(find_op(name), lo, width, i % 2 == 1);
    }
  }
}

// The screen's margin for f64 is 2^-8 of 8 ULP, which is at least 2^-58.
TEST(special_functions, long_doubles_agree_with_mpfr_within_the_screens_margin) {
  const BigFloat::Precision precision(160);
  const auto expect_close = [](long double screened, const BigFloat& exact, double x) {
    EXPECT_LT(static_cast<double>(real::abs(screened / exact - 1)), 0x1p-58) << x;
  };
  Rng rng(1);
  for (int i = 0; i < 300; ++i) {
    const double near = std::exp2(-50 * rng.unit());
    for (const double x : {40 * rng.unit() - 20, 1.4616321449683623 + near, near, 1 / near,
                           -0.5040830082644554 - near / 4}) {
      expect_close(real::digamma<long double>(x), real::digamma<BigFloat>(x), x);
      expect_close(real::trigamma<long double>(x), real::trigamma<BigFloat>(x), x);
    }
    for (const double x : {rng.unit(), near, near - 1}) {
      const BigFloat exact = real::inverse_erf<BigFloat>(x);
      expect_close(real::inverse_erf<long double>(x), exact, x);
      EXPECT_LT(static_cast<double>(real::abs(real::erf(exact) / x - 1)), 0x1p-150) << x;
    }
  }
}

}  // namespace
}  // namespace kerf::test
