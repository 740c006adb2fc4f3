// Each laxer model turns one habit into a warning, and excuses nothing beyond it.
#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(warnings, flush_excuses_only_subnormals) {
  EXPECT_EQ(verdict(typed("exp", R"("x": [-90])"), "[0]"), "warning[flush]");
  EXPECT_EQ(verdict(typed("log", R"("x": [1e-40])"), "[-inf]"), "warning[flush]");
  EXPECT_EQ(verdict(typed("exp", R"("x": [-90])"), "[0]", "subnormals=flush"), "pass");
  EXPECT_EQ(verdict(typed("sqrt", R"("x": [2e-38])"), "[0]", "subnormals=flush"), "error[value]");
}

TEST(warnings, flush_does_not_excuse_clamping_to_the_smallest_normal) {
  // log(1e-40) is -92.1, and the log of the smallest normal -87.3.
  EXPECT_EQ(verdict(typed("log", R"("x": [1e-40])"), "[-87.33655]"), "error[value]");
}

TEST(warnings, tail_excuses_a_small_absolute_error_of_a_function) {
  EXPECT_EQ(verdict(typed("tanh", R"("x": [1e-9])"), "[0]"), "warning[tail]");
  EXPECT_EQ(verdict(typed("gelu", R"("x": [-6])"), "[0]"), "warning[tail]");
  EXPECT_EQ(verdict(typed("tanh", R"("x": [1e-5])"), "[0]"), "error[value]");
}

TEST(warnings, smallness_alone_excuses_nothing) {
  EXPECT_EQ(verdict(typed("sum", R"("x": [[1e-20, 1e-20]])"), "[1e-20]"), "error[value]");
  EXPECT_EQ(verdict(typed("gelu", R"("x": [1e-20])"), "[1e-20]"), "error[value]");
}

TEST(warnings, overflow_excuses_only_the_rows_whose_sum_overflows_on_the_way) {
  const Case c = typed("sum", R"("x": [[3e38, 3e38, -3e38], [1, 2, 3]])");
  EXPECT_EQ(verdict(c, "[3e38, 6]"), "pass");
  EXPECT_EQ(verdict(c, "[inf, 6]"), "warning[overflow]");
  EXPECT_EQ(verdict(c, "[inf, inf]"), "error[nonfinite]");
  EXPECT_EQ(verdict(c, "[-inf, 6]"), "error[nonfinite]");
}

TEST(warnings, overflow_does_not_excuse_what_the_formula_avoids) {
  EXPECT_EQ(verdict(typed("softmax", R"("x": [[100, 0]])"), "[[nan, 0]]"), "error[nonfinite]");
  EXPECT_EQ(verdict(typed("sum", R"("x": [[inf, 1]])"), "[nan]"), "error[nonfinite]");
}

TEST(warnings, precision_excuses_a_16_bit_accumulator) {
  const std::string inputs = R"("x": [[2048, 1, 1, 1, 1]])";
  const Case half = typed("sum", inputs, DType::f16);
  EXPECT_EQ(verdict(half, "[2052]"), "pass");
  EXPECT_EQ(verdict(half, "[2048]"), "warning[precision]");
  EXPECT_EQ(verdict(half, "[2048]", "accumulate=native"), "pass");
  EXPECT_EQ(verdict(half, "[2040]"), "error[value]");
  EXPECT_EQ(verdict(typed("sum", inputs), "[2048]"), "error[value]");
}

TEST(warnings, conditioning_excuses_inputs_moved_by_two_roundings) {
  // Two roundings of 2^16 are 2^-7, which moves a half by up to 2^-8.
  const Case c = typed("softmax", R"("x": [[65536, 65536]])");
  EXPECT_EQ(verdict(c, "[[0.502, 0.498]]"), "warning[conditioning]");
  EXPECT_EQ(verdict(c, "[[0.51, 0.49]]"), "error[value]");
}

TEST(warnings, none_excuses_probabilities_that_add_up_to_two) {
  EXPECT_EQ(verdict(typed("softmax", R"("x": [[1e30, 1e30]])"), "[[1, 1]]"), "error[range]");
}

TEST(warnings, none_excuses_a_selection_that_is_one_ulp_off) {
  EXPECT_EQ(verdict(typed("max", R"("x": [[1, 0]])"), "[1.0000001]"), "error[value]");
}

TEST(warnings, limit_excuses_only_the_listed_limits) {
  EXPECT_EQ(verdict(typed("gelu", R"("x": [-inf])"), "[nan]"), "warning[limit]");
  for (const char* op : {"gelu", "tanh", "sqrt"}) {
    EXPECT_EQ(verdict(typed(op, R"("x": [inf])"), "[nan]"), "error[nonfinite]") << op;
  }
}

TEST(warnings, do_not_hide_an_error_beside_them) {
  EXPECT_EQ(verdict(typed("exp", R"("x": [-90, 1])"), "[0, 2.7]"), "error[value]");
}

}  // namespace
}  // namespace kerf::test
