// The edge semantics and conventions of activations, and of ops of two or three inputs.
#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

Case of_x(const std::string& op, const std::string& x, DType dtype = DType::f32) {
  return typed(op, R"("x": [)" + x + "]", dtype);
}

Case of_pair(const std::string& op, const std::string& a, const std::string& b,
             DType dtype = DType::f32) {
  return typed(op, R"("a": [)" + a + R"(], "b": [)" + b + "]", dtype);
}

std::string gradient_verdict(const Case& c, const std::string& y, const std::string& dx) {
  Outcome outcome;
  outcome.outputs.push_back(tensor(y));
  outcome.input_grads.push_back(tensor(dx));
  return verdict(with_upstream(c, "[1]"), outcome);
}

TEST(activations, gates_tend_to_0_at_minus_infinity_and_nan_there_is_a_warning) {
  for (const char* op : {"gelu", "gelu_tanh", "silu", "mish", "hardswish"}) {
    EXPECT_EQ(verdict(of_x(op, "-inf"), "[0]"), "pass") << op;
    EXPECT_EQ(verdict(of_x(op, "-inf"), "[nan]"), "warning[limit]") << op;
    EXPECT_EQ(verdict(of_x(op, "inf"), "[nan]"), "error[nonfinite]") << op;
  }
}

TEST(activations, a_shut_gate_lets_nothing_of_a_huge_input_through) {
  for (const char* op : {"gelu", "gelu_tanh", "silu", "mish"}) {
    EXPECT_EQ(verdict(of_x(op, "-1e38"), "[-1e-7]"), "warning[tail]") << op;
    EXPECT_EQ(verdict(of_x(op, "-1e38"), "[-0.6]"), "error[value]") << op;
  }
}

TEST(activations, gelu_by_its_definition_in_16_bits_is_a_warning) {
  const auto in_bf16 = [](const char* op, const std::string& x, const std::string& y) {
    return verdict(typed(op, R"("x": )" + x, DType::bf16), y);
  };
  for (const char* op : {"gelu", "gelu_tanh"}) {
    EXPECT_EQ(in_bf16(op, "[-3]", "[-0.00586]"), "warning[precision]") << op;
    EXPECT_EQ(in_bf16(op, "[-3]", "[-0.012]"), "error[value]") << op;
    EXPECT_EQ(in_bf16(op, "[-1]", "[0]"), "error[value]") << op;
  }
}

TEST(activations, naive_forms_warn_in_the_tail_and_fail_where_they_overflow) {
  EXPECT_EQ(verdict(of_x("softplus", "-20"), "[0]"), "warning[tail]");
  EXPECT_EQ(verdict(of_x("elu", "-1e-9"), "[0]"), "warning[tail]");
  EXPECT_EQ(verdict(of_x("silu", "-90"), "[0]"), "warning[flush]");
  EXPECT_EQ(verdict(of_x("hardswish", "1e38"), "[inf]"), "warning[overflow]");
  EXPECT_EQ(verdict(of_x("softplus", "90"), "[inf]"), "error[nonfinite]");
  EXPECT_EQ(verdict(of_x("log_sigmoid", "-110"), "[-inf]"), "error[nonfinite]");
}

TEST(activations, the_threshold_of_softplus_shows_only_in_f64) {
  EXPECT_EQ(verdict(of_x("softplus", "21"), "[21]", "softplus.threshold=none"), "pass");
  const Case c = of_x("softplus", "21", DType::f64);
  EXPECT_EQ(verdict(c, "[21]"), "pass");
  EXPECT_EQ(verdict(c, "[21.000000000758256]"), "pass");
  EXPECT_EQ(verdict(c, "[21]", "softplus.threshold=none"), "error[value]");
  EXPECT_EQ(verdict(of_x("softplus", "19", DType::f64), "[19]"), "error[value]");
}

TEST(activations, nan_never_becomes_a_third_value) {
  for (const char* y : {"[nan]", "[0]", "[6]"}) EXPECT_EQ(verdict(of_x("relu6", "nan"), y), "pass");
  EXPECT_NE(verdict(of_x("relu6", "nan"), "[3]"), "pass");
  EXPECT_EQ(verdict(of_x("relu", "nan"), "[0]", "max.nan=propagate"), "error[nonfinite]");
  EXPECT_EQ(verdict(of_x("relu", "nan, nan"), "[0, nan]"), "error[consistency]");
}

TEST(activations, a_shrink_may_make_0_of_nan_only_if_it_declares_that) {
  for (const char* op : {"hardshrink", "softshrink"}) {
    EXPECT_EQ(verdict(of_x(op, "nan"), "[nan]"), "pass") << op;
    EXPECT_EQ(verdict(of_x(op, "nan"), "[0]"), "error[nonfinite]") << op;
    EXPECT_EQ(verdict(of_x(op, "nan"), "[0]", "shrink.nan=zero"), "pass") << op;
    EXPECT_EQ(verdict(of_x(op, "nan"), "[nan]", "shrink.nan=zero"), "error[nonfinite]") << op;
    EXPECT_EQ(verdict(of_x(op, "2"), "[0]", "shrink.nan=zero"), "error[value]") << op;
  }
}

TEST(activations, softsign_slope_may_lose_a_term_only_where_it_underflows) {
  EXPECT_EQ(gradient_verdict(of_x("softsign", "1e19"), "[1]", "[1e-19]"), "warning[overflow]");
  EXPECT_EQ(gradient_verdict(of_x("softsign", "1e18"), "[1]", "[1e-18]"), "error[gradient]");
}

TEST(activations, any_subgradient_passes_at_a_kink_and_nothing_else) {
  for (const char* dx : {"[0]", "[0.5]", "[1]"})
    EXPECT_EQ(gradient_verdict(of_x("relu", "0"), "[0]", dx), "pass");
  for (const char* dx : {"[-0.5]", "[2]", "[nan]"})
    EXPECT_EQ(gradient_verdict(of_x("relu", "0"), "[0]", dx), "error[gradient]");
  EXPECT_EQ(gradient_verdict(of_x("hardswish", "3"), "[3]", "[1.5]"), "pass");
  EXPECT_EQ(gradient_verdict(of_x("hardswish", "3"), "[3]", "[0.5]"), "error[gradient]");
}

TEST(binary_ops, the_sign_of_a_zero_input_counts_under_every_model) {
  EXPECT_EQ(verdict(of_pair("div", "1", "-0.0"), "[-inf]"), "pass");
  EXPECT_EQ(verdict(of_pair("div", "1", "-0.0"), "[inf]"), "error[nonfinite]");
  EXPECT_EQ(verdict(of_pair("pow", "-0.0", "-3"), "[-inf]"), "pass");
  EXPECT_EQ(verdict(of_pair("pow", "-0.0", "-3"), "[inf]"), "error[nonfinite]");
  EXPECT_EQ(verdict(of_pair("atan2", "-0.0", "-1"), "[3.1415927]"), "error[value]");
  EXPECT_EQ(verdict(of_pair("atan2", "0", "-0.0"), "[0]"), "error[value]");
  EXPECT_EQ(verdict(of_pair("copysign", "2", "-0.0"), "[2]"), "error[value]");
}

TEST(binary_ops, floor_divide_floors_the_exact_or_the_rounded_quotient) {
  for (const char* y : {"[9]", "[10]"})
    EXPECT_EQ(verdict(of_pair("floor_divide", "1", "0.1"), y), "pass");
  EXPECT_EQ(verdict(of_pair("floor_divide", "60", "3"), "[19]"), "warning[conditioning]");
  EXPECT_EQ(verdict(of_pair("floor_divide", "6", "3"), "[1]"), "error[value]");
  EXPECT_EQ(verdict(of_pair("floor_divide", "-7", "2"), "[-3]"), "error[value]");
  EXPECT_EQ(verdict(of_pair("floor_divide", "3", "0"), "[nan]"), "error[nonfinite]");
}

TEST(binary_ops, an_exact_multiple_leaves_no_remainder_under_any_model) {
  EXPECT_EQ(verdict(of_pair("remainder", "-4", "2"), "[2]"), "error[value]");
  EXPECT_EQ(verdict(of_pair("fmod", "1", "0.1"), "[0]"), "warning[conditioning]");
}

TEST(binary_ops, pow_has_the_special_cases_of_c) {
  EXPECT_EQ(verdict(of_pair("pow", "nan, 1, -2, -2", "0, nan, 3, 0.5"), "[1, 1, -8, nan]"), "pass");
  EXPECT_EQ(verdict(of_pair("pow", "-inf", "0.5"), "[nan]"), "warning[limit]");
  EXPECT_EQ(verdict(of_pair("pow", "-2", "2"), "[nan]"), "error[nonfinite]");
  EXPECT_EQ(verdict(of_pair("pow", "-2", "3"), "[8]"), "error[value]");
}

TEST(binary_ops, integers_wrap_and_are_exact_beyond_doubles) {
  EXPECT_EQ(verdict(of_pair("mul", "100", "3", DType::i8), "[44]"), "pass");
  const Case c = of_pair("add", "9007199254740992", "1", DType::i64);
  EXPECT_EQ(verdict(c, "[9007199254740993]"), "pass");
  EXPECT_EQ(verdict(c, "[9007199254740992]"), "error[value]");
}

TEST(binary_ops, an_undefined_integer_result_frees_only_its_own_element) {
  for (const Case& c : {of_pair("trunc_divide", "7, 8", "0, 2", DType::i32),
                        of_pair("floor_divide", "-2147483648, 8", "-1, 2", DType::i32),
                        of_pair("pow", "2, 2", "-1, 2", DType::i32)}) {
    EXPECT_EQ(verdict(c, "[123, 4]"), "pass");
    EXPECT_EQ(verdict(c, refusal()), "pass");
    EXPECT_EQ(verdict(c, "[0, 5]"), "error[value]");
  }
}

TEST(binary_ops, crossed_limits_of_clamp_give_either_and_nothing_between) {
  const Case c = typed("clamp", R"("x": [2], "low": [3], "high": [1])");
  EXPECT_EQ(verdict(c, "[1]"), "pass");
  EXPECT_EQ(verdict(c, "[3]"), "pass");
  EXPECT_EQ(verdict(c, "[2]"), "error[value]");
  EXPECT_EQ(verdict(c, "[3]", "clamp.order=max_first"), "error[value]");
}

TEST(binary_ops, an_unfused_fma_is_a_warning_until_declared) {
  // (1 + 2^-12)² loses its last term, 2^-24, when it is rounded.
  const Case c = typed("fma", R"("a": [0x1.001p0], "b": [0x1.001p0], "c": [-0x1.002p0])");
  EXPECT_EQ(verdict(c, "[0x1p-24]"), "pass");
  EXPECT_EQ(verdict(c, "[0]"), "warning[conditioning]");
  EXPECT_EQ(verdict(c, "[0]", "fma.product=rounded"), "pass");
}

TEST(binary_ops, a_slope_of_logaddexp_from_its_rounded_result_is_a_warning) {
  const auto slopes = [](const char* a, const char* b, const char* y, const char* da,
                         const char* db) {
    return verdict(with_upstream(of_pair("logaddexp", a, b), "[1]"),
                   Outcome{.outputs = {tensor(y)}, .input_grads = {tensor(da), tensor(db)}});
  };
  EXPECT_EQ(slopes("4194300", "4194310", "[4194310]", "[4.539993e-5]", "[1]"),
            "warning[conditioning]");
  EXPECT_EQ(slopes("4194300", "4194310", "[4194310]", "[4.539993e-5]", "[1.001]"),
            "error[gradient]");
  EXPECT_EQ(slopes("0", "10", "[10.000045]", "[4.539993e-5]", "[1]"), "error[gradient]");
}

TEST(binary_ops, squares_that_overflow_in_hypot_are_a_warning) {
  EXPECT_EQ(verdict(of_pair("hypot", "3e25", "4e25"), "[inf]"), "warning[overflow]");
  EXPECT_EQ(verdict(of_pair("hypot", "inf", "nan"), "[nan]"), "error[nonfinite]");
}

}  // namespace
}  // namespace kerf::test
