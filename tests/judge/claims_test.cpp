#include <gtest/gtest.h>

#include <cmath>

#include "support/judging.h"

namespace kerf::test {
namespace {

// exp(1) lies 0.35 of the way from the f32 below it to the next.
std::string exp_of_1_off_by(int steps, const std::string& settings) {
  Tensor y(DType::f32, {1}, {std::exp(1.0)});
  y.set_bits(0, y.bits(0) + steps);
  return verdict(typed("exp", R"("x": [1])"), Outcome{.outputs = {y}}, settings);
}

TEST(claims, count_the_final_rounding_and_no_warning_excuses_a_breach) {
  EXPECT_EQ(exp_of_1_off_by(1, "ulps=1"), "pass");
  EXPECT_EQ(exp_of_1_off_by(-1, "ulps=1"), "error[value]");
  EXPECT_EQ(exp_of_1_off_by(0, "ulps=0.5"), "pass");
  EXPECT_EQ(exp_of_1_off_by(1, "ulps=0.5"), "error[value]");
}

TEST(claims, can_be_looser_than_the_default) {
  EXPECT_EQ(exp_of_1_off_by(90, ""), "error[value]");
  EXPECT_EQ(exp_of_1_off_by(90, "ulps=100"), "pass");
}

TEST(claims, leave_flushing_a_warning) {
  EXPECT_EQ(verdict(typed("exp", R"("x": [-100])"), "[0]", "ulps=1"), "warning[flush]");
}

TEST(claims, ask_nothing_outside_a_domain) {
  const Case c = typed("exp", R"("x": [0, 88.6])");
  EXPECT_EQ(verdict(c, "[1, inf]"), "error[nonfinite]");
  EXPECT_EQ(verdict(c, "[1, inf]", "domain=-88.5..88.5"), "pass");
  EXPECT_EQ(verdict(c, "[2, inf]", "domain=-88.5..88.5"), "error[value]");
}

TEST(functions_convention, sets_how_far_off_a_function_may_be) {
  EXPECT_EQ(exp_of_1_off_by(6, ""), "pass");
  EXPECT_NE(exp_of_1_off_by(6, "functions=tight"), "pass");
  EXPECT_EQ(exp_of_1_off_by(3000, "functions=approximate"), "pass");
  EXPECT_EQ(exp_of_1_off_by(30000, "functions=approximate"), "error[value]");
}

TEST(products_convention, lets_a_product_read_fewer_bits) {
  const Case c = typed("matmul", R"("a": [[1.0004]], "b": [[1]])");
  EXPECT_EQ(verdict(c, "[[1]]"), "error[value]");
  EXPECT_EQ(verdict(c, "[[1]]", "products=tf32"), "pass");
}

}  // namespace
}  // namespace kerf::test
