#include <gtest/gtest.h>

#include "frontend/lookup.h"
#include "signature/structure.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(linear_algebra, gemm_ignores_what_a_zero_coefficient_multiplies) {
  const Case no_c = typed("gemm", R"("a": [[2]], "b": [[3]], "c": [[nan]], "beta": 0)");
  EXPECT_EQ(verdict(no_c, "[[6]]"), "pass");
  EXPECT_EQ(verdict(no_c, "[[nan]]"), "error[nonfinite]");
  const Case no_product = typed("gemm", R"("a": [[inf]], "b": [[3]], "c": [[5]], "alpha": 0)");
  EXPECT_EQ(verdict(no_product, "[[5]]"), "pass");
  EXPECT_EQ(verdict(no_product, "[[nan]]"), "error[nonfinite]");
  EXPECT_EQ(verdict(no_product, "[[nan]]", "gemm.zero_alpha=may_multiply"), "pass");
}

TEST(linear_algebra, gemm_may_apply_alpha_to_a_factor_that_then_underflows) {
  const Case c = typed("gemm", R"("a": [[0x1p100]], "b": [[0x1p-149]], "c": [[0]], "alpha": 0.5)");
  EXPECT_EQ(verdict(c, "[[0x1p-50]]"), "pass");
  EXPECT_EQ(verdict(c, "[[0]]"), "warning[tail]");
  EXPECT_EQ(verdict(c, "[[0x1p-47]]"), "error[value]");
}

TEST(linear_algebra, scaling_nan_to_zero_is_a_warning_but_axpy_may_skip_it) {
  const Case scaled = typed("scale", R"("x": [nan, 2], "alpha": 0)");
  EXPECT_EQ(verdict(scaled, "[nan, 0]"), "pass");
  EXPECT_EQ(verdict(scaled, "[0, 0]"), "warning[limit]");
  const Case added = typed("axpy", R"("x": [inf], "y": [2], "alpha": 0)");
  EXPECT_EQ(verdict(added, "[nan]"), "pass");
  EXPECT_EQ(verdict(added, "[2]"), "pass");
  EXPECT_EQ(verdict(added, "[0]"), "error[value]");
}

TEST(linear_algebra, argmax_abs_over_nan_is_never_a_third_position) {
  const Case c = typed("argmax_abs", R"("x": [2, nan, -3, 3])");
  for (const char* position : {"1", "2", "3"}) EXPECT_EQ(verdict(c, position), "pass");
  EXPECT_EQ(verdict(c, "0"), "error[value]");
  EXPECT_EQ(verdict(c, "3", "argmax.ties=first"), "error[value]");
}

TEST(linear_algebra, matmul_widens_8_bit_inputs_and_no_others) {
  const Op& op = find_op("matmul");
  EXPECT_EQ(op.output_dtype(0, DType::i8, 0, false), DType::i32);
  EXPECT_EQ(op.output_dtype(0, DType::i64, 0, false), DType::i64);
  EXPECT_EQ(op.output_dtype(0, DType::f8e4m3, 0, false), DType::f32);
}

TEST(linear_algebra, tf32_factors_pass_only_where_they_are_declared) {
  const Case c = typed("matmul", R"("a": [[1.0004]], "b": [[1]])");
  EXPECT_EQ(verdict(c, "[[1]]"), "error[value]");
  EXPECT_EQ(verdict(c, "[[1]]", "products=tf32"), "pass");
  EXPECT_EQ(verdict(c, "[[0.99]]", "products=tf32"), "error[value]");
}

TEST(linear_algebra, triangular_solve_reads_one_triangle_and_no_unit_diagonal) {
  const Case lower = typed("triangular_solve", R"("a": [[2, nan], [1, 4]], "b": [[2], [9]])");
  EXPECT_EQ(verdict(lower, "[[1], [2]]"), "pass");
  EXPECT_EQ(verdict(lower, "[[1], [2.00002]]"), "error[value]");
  const Case unit = typed("triangular_solve", R"("a": [[nan, 3], [inf, 0]], "b": [[2], [9]],
                          "upper": 1, "trans": 1, "unit_diagonal": 1)");
  EXPECT_EQ(verdict(unit, "[[2], [3]]"), "pass");
  EXPECT_EQ(verdict(unit, "[[2], [nan]]"), "error[nonfinite]");
}

// Each row cancels most of what it reads, so intervals would double with each.
TEST(linear_algebra, a_long_substitution_keeps_a_sharp_bound) {
  constexpr int64_t kRows = 64;
  Case c = blank_case(find_op("triangular_solve"), DType::f32, {kRows, 1});
  Outcome ones{.outputs = {Tensor(DType::f32, {kRows, 1})}};
  for (int64_t i = 0; i < kRows; ++i) {
    for (int64_t j = 0; j <= i; ++j) c.operands[0].set_real(i * kRows + j, 1);
    c.operands[1].set_real(i, static_cast<double>(i + 1));
    ones.outputs[0].set_real(i, 1);
  }
  EXPECT_EQ(verdict(c, ones), "pass");
  ones.outputs[0].set_real(kRows - 1, 1.25);
  EXPECT_EQ(verdict(c, ones), "error[value]");
}

TEST(linear_algebra, cholesky_zeroes_or_keeps_the_other_triangle) {
  const Case c = typed("cholesky", R"("a": [[4, 2], [2, 10]])");
  EXPECT_EQ(verdict(c, "[[2, 0], [1, 3]]"), "pass");
  EXPECT_EQ(verdict(c, "[[2, 2], [1, 3]]"), "pass");
  EXPECT_EQ(verdict(c, "[[2, 1], [1, 3]]"), "error[value]");
  EXPECT_EQ(verdict(c, "[[2, 0], [1, 3.0001]]"), "error[value]");
  EXPECT_EQ(verdict(c, refusal()), "error[rejected]");
}

TEST(linear_algebra, cholesky_asks_nothing_of_indefinite_or_undeclared_asymmetric_matrices) {
  EXPECT_EQ(verdict(typed("cholesky", R"("a": [[1, 2], [2, 1]])"), "[[7, 7], [7, 7]]"), "pass");
  const Case junk = typed("cholesky", R"("a": [[4, nan], [2, 10]])");
  EXPECT_EQ(verdict(junk, "[[2, 0], [nan, nan]]"), "pass");
  EXPECT_EQ(verdict(junk, "[[2, 0], [nan, nan]]", "cholesky.reads=one"), "error[nonfinite]");
}

// The first entry of the gradient is the square of a sum that cancels, which only solves exploit.
TEST(linear_algebra, cholesky_admits_a_gradient_from_its_loops_in_reverse) {
  const Case c = with_upstream(typed("cholesky", R"("a": [[4, 2, 2], [2, 2, 2], [2, 2, 3]])"),
                               "[[0, 0, 0], [0, 0, 0], [0, 0, 1]]");
  const auto with_corner = [](const std::string& corner) {
    return Outcome{
        .outputs = {tensor("[[2, 0, 0], [1, 1, 0], [1, 1, 1]]")},
        .input_grads = {tensor("[[" + corner + ", 0, 0], [0, 0.5, -0.5], [0, -0.5, 0.5]]")}};
  };
  EXPECT_EQ(verdict(c, with_corner("1e-8")), "pass");
  EXPECT_EQ(verdict(c, with_corner("1e-4")), "error[gradient]");
}

}  // namespace
}  // namespace kerf::test
