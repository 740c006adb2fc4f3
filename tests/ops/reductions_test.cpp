// The edge semantics and conventions of reductions, scans and sorting.
#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

Case row(const std::string& op, const std::string& x, const std::string& attributes = "",
         DType dtype = DType::f32) {
  return typed(op, R"("x": [)" + x + "]" + (attributes.empty() ? "" : ", " + attributes), dtype);
}

std::string gradient_verdict(const Case& c, const char* y, const char* dy, const char* dx) {
  return verdict(with_upstream(c, dy),
                 Outcome{.outputs = {tensor(y)}, .input_grads = {tensor(dx)}});
}

std::string in_dtype(const Case& c, const char* y, DType dtype, const char* settings = "") {
  return verdict(c, Outcome{.outputs = {tensor(y, dtype)}}, settings);
}

TEST(reductions, a_16_bit_mean_whose_sum_overflows_never_passes) {
  const Case c = row("mean", "[50000, 30016]", "", DType::f16);
  EXPECT_EQ(verdict(c, "[40000]"), "pass");
  EXPECT_EQ(verdict(c, "[inf]"), "error[nonfinite]");
  EXPECT_EQ(verdict(c, "[inf]", "rounding=step"), "warning[overflow]");
  EXPECT_EQ(verdict(c, "[inf]", "accumulate=native"), "warning[overflow]");
}

TEST(reductions, a_declared_chain_of_logaddexp_may_round_at_every_step) {
  const Case c = row("logsumexp", "[2e7, 2e7, 2e7, 2e7, 2e7, 2e7, 2e7, 2e7]");
  EXPECT_EQ(verdict(c, "[20000002]"), "pass");
  EXPECT_EQ(verdict(c, "[20000000]", "logsumexp.method=chain"), "pass");
  EXPECT_EQ(verdict(c, "[20000008]", "logsumexp.method=chain"), "pass");
  EXPECT_NE(verdict(c, "[20000008]"), "pass");
  EXPECT_EQ(verdict(c, "[20000100]", "logsumexp.method=chain"), "error[value]");
}

TEST(scans, a_sort_that_reads_subnormals_as_zero_may_leave_them_among_the_zeros) {
  const Case c = row("sort", "[1e-39, 0, 1]");
  EXPECT_EQ(verdict(c, "[[1e-39, 0, 1]]"), "warning[flush]");
  EXPECT_EQ(verdict(c, "[[1e-39, 0, 1]]", "subnormals=flush"), "pass");
  EXPECT_EQ(verdict(c, "[[5e-39, 0, 1]]", "subnormals=flush"), "error[value]");
}

TEST(reductions, an_integer_mean_truncates_wraps_or_widens) {
  const Case c = row("mean", "[100, 101]", "", DType::i8);
  EXPECT_EQ(verdict(c, "[100]"), "pass");
  EXPECT_EQ(verdict(c, "[-27]"), "pass");
  EXPECT_EQ(in_dtype(c, "[100.5]", DType::f64), "pass");
  EXPECT_EQ(verdict(c, "[101]"), "error[value]");
  EXPECT_EQ(verdict(c, "[-27]", "mean.integers=truncate"), "error[value]");
}

TEST(reductions, a_partial_product_out_of_range_is_an_overflow_warning) {
  const Case c = row("prod", "[0x1p100, 0x1p100, 0x1p-100, 0x1p-100]");
  EXPECT_EQ(verdict(c, "[1]"), "pass");
  for (const char* y : {"[inf]", "[0]", "[nan]"})
    EXPECT_EQ(verdict(c, y), "warning[overflow]") << y;
  EXPECT_EQ(verdict(c, "[-1]"), "error[value]");
  EXPECT_EQ(verdict(row("prod", "[2, 0, 3]"), "[nan]"), "error[nonfinite]");
  EXPECT_EQ(verdict(row("prod", "[0, inf]"), "[0]"), "error[nonfinite]");
}

TEST(reductions, a_zero_factor_has_the_gradient_of_the_others) {
  const Case c = row("prod", "[4, 0, 3]");
  EXPECT_EQ(gradient_verdict(c, "[0]", "[1]", "[[0, 12, 0]]"), "pass");
  EXPECT_EQ(gradient_verdict(c, "[0]", "[1]", "[[0, 0, 0]]"), "error[gradient]");
  const Case scan = row("cumprod", "[4, 0, 3]");
  const auto of = [&](const char* dx) {
    return gradient_verdict(scan, "[[4, 0, 0]]", "[[1, 1, 1]]", dx);
  };
  EXPECT_EQ(of("[[1, 16, 0]]"), "pass");
  EXPECT_EQ(of("[[1, 0, 0]]"), "error[gradient]");
  EXPECT_EQ(of("[[1, nan, 0]]"), "error[gradient]");
}

TEST(reductions, a_variance_survives_an_offset) {
  EXPECT_EQ(verdict(row("var", "[10000, 10001]"), "[0.25]"), "pass");
  EXPECT_EQ(verdict(row("var", "[10000, 10001]"), "[0]"), "error[value]");
  EXPECT_EQ(verdict(row("var", "[1, 2]", R"("correction": 1)"), "[0.5]"), "pass");
  EXPECT_EQ(verdict(row("std", "[1]", R"("correction": 1)"), "[0]"), "error[nonfinite]");
}

TEST(reductions, squares_out_of_range_are_an_overflow_warning) {
  EXPECT_EQ(verdict(row("l2_norm", "[3e25, 4e25]"), "[5e25]"), "pass");
  EXPECT_EQ(verdict(row("l2_norm", "[3e25, 4e25]"), "[inf]"), "warning[overflow]");
  EXPECT_EQ(verdict(row("l2_norm", "[3e-25, 4e-25]"), "[0]"), "warning[overflow]");
  EXPECT_EQ(verdict(row("l2_norm", "[inf, 1]"), "[nan]"), "error[nonfinite]");
}

TEST(reductions, min_and_argmin_follow_the_conventions_of_max) {
  EXPECT_EQ(verdict(row("min", "[1, nan, 3]"), "[1]"), "pass");
  EXPECT_EQ(verdict(row("min", "[1, nan, 3]"), "[3]"), "error[value]");
  EXPECT_EQ(verdict(row("min", "[1, nan, 3]"), "[1]", "max.nan=propagate"), "error[nonfinite]");
  EXPECT_EQ(verdict(row("argmin", "[1, 3, 1]"), "[2]"), "pass");
  EXPECT_EQ(verdict(row("argmin", "[1, 3, 1]"), "[2]", "argmax.ties=first"), "error[value]");
}

TEST(reductions, the_median_of_an_even_count_follows_its_attribute) {
  EXPECT_EQ(verdict(row("median", "[4, 1, 2, 9]"), "[3]"), "pass");
  EXPECT_EQ(verdict(row("median", "[4, 1, 2, 9]"), "[2]"), "error[value]");
  EXPECT_EQ(verdict(row("median", "[4, 1, 2, 9]", R"("even": "lower")"), "[2]"), "pass");
  EXPECT_EQ(verdict(row("median", "[4, 1, 2, 9]", R"("even": "higher")"), "[4]"), "pass");
}

TEST(reductions, a_median_propagates_or_ignores_nan) {
  const Case c = row("median", "[1, nan, 3]");
  EXPECT_EQ(verdict(c, "[nan]"), "pass");
  EXPECT_EQ(verdict(c, "[2]"), "pass");
  EXPECT_EQ(verdict(c, "[3]"), "error[value]");
  EXPECT_EQ(verdict(c, "[3]", "median.nan=largest"), "pass");
}

TEST(reductions, a_quantile_lies_between_its_neighbours) {
  const Case integers = row("quantile", "[-100, 100]", "", DType::i8);
  EXPECT_EQ(in_dtype(integers, "[0]", DType::f64), "pass");
  EXPECT_EQ(in_dtype(integers, "[128]", DType::f64), "error[value]");
  EXPECT_EQ(verdict(row("quantile", "[1, inf]", R"("q": 0)"), "[nan]"), "error[nonfinite]");
  EXPECT_EQ(verdict(row("quantile", "[1, 2]", R"("q": 1.5)"), "[2]"), "error[accepted]");
}

TEST(reductions, a_quantile_may_overflow_in_the_gap_to_a_neighbour_without_weight) {
  const char* first = R"("q": 0)";
  EXPECT_EQ(verdict(row("quantile", "[-2e38, 2e38]", first), "[nan]"), "warning[overflow]");
  EXPECT_EQ(verdict(row("quantile", "[-2e38, 2e38]", first), "[0]"), "error[value]");
  EXPECT_EQ(verdict(row("quantile", "[1e38, 3e38]", first), "[nan]"), "error[nonfinite]");
  EXPECT_EQ(verdict(row("median", "[-2e38, -2e38, 2e38]"), "[nan]"), "error[nonfinite]");
}

TEST(scans, exclusive_and_reverse_combine) {
  EXPECT_EQ(verdict(row("cumsum", "[1, 2, 4]", R"("exclusive": 1)"), "[[0, 1, 3]]"), "pass");
  EXPECT_EQ(verdict(row("cumprod", "[2, 3, 5]", R"("reverse": 1, "exclusive": 1)"), "[[15, 5, 1]]"),
            "pass");
  EXPECT_EQ(verdict(row("cumsum", "[1, 2, 4]", R"("reverse": 1)"), "[[4, 6, 7]]"), "error[value]");
}

TEST(scans, a_result_depends_on_its_own_prefix_alone) {
  EXPECT_EQ(verdict(row("cumsum", "[1, nan]"), "[[1, nan]]"), "pass");
  EXPECT_EQ(verdict(row("cumsum", "[1, nan]"), "[[nan, nan]]"), "error[nonfinite]");
  EXPECT_EQ(verdict(row("logcumsumexp", "[0, 200]"), "[[0, 200]]"), "pass");
  EXPECT_EQ(verdict(row("logcumsumexp", "[0, 200]"), "[[-inf, 200]]"), "error[nonfinite]");
}

TEST(scans, an_exactly_summable_prefix_has_no_allowance) {
  const Case c = row("cumsum", "[8000000, 1, 1, 1]");
  EXPECT_EQ(verdict(c, "[[8000000, 8000001, 8000002, 8000003]]"), "pass");
  EXPECT_NE(verdict(c, "[[8000000, 8000001, 8000002, 8000002]]"), "pass");
}

TEST(scans, logcumsumexp_stays_infinite) {
  const Case c = row("logcumsumexp", "[-inf, -inf, inf, inf]");
  EXPECT_EQ(verdict(c, "[[-inf, -inf, inf, inf]]"), "pass");
  EXPECT_EQ(verdict(c, "[[-inf, -inf, inf, nan]]"), "error[nonfinite]");
  EXPECT_EQ(verdict(c, "[[-inf, nan, inf, inf]]"), "error[nonfinite]");
}

TEST(scans, cummax_keeps_a_nan_or_skips_it) {
  const Case c = row("cummax", "[2, nan, 1]");
  EXPECT_EQ(verdict(c, "[[2, nan, nan]]"), "pass");
  EXPECT_EQ(verdict(c, "[[2, 2, 2]]"), "pass");
  EXPECT_NE(verdict(c, "[[2, nan, 1]]"), "pass");
}

TEST(order, nan_ranks_at_one_end) {
  const Case c = row("sort", "[2, nan, 1]");
  EXPECT_EQ(verdict(c, "[[1, 2, nan]]"), "pass");
  EXPECT_EQ(verdict(c, "[[nan, 1, 2]]"), "pass");
  EXPECT_NE(verdict(c, "[[1, nan, 2]]"), "pass");
  EXPECT_NE(verdict(c, "[[nan, 1, 2]]", "sort.nan=largest"), "pass");
}

TEST(order, ties_come_once_each_and_in_order_if_stable) {
  EXPECT_EQ(verdict(row("argsort", "[5, 1, 5]"), "[[1, 2, 0]]"), "pass");
  EXPECT_EQ(verdict(row("argsort", "[5, 1, 5]"), "[[1, 0, 0]]"), "error[value]");
  EXPECT_EQ(verdict(row("argsort", "[5, 1, 5]", R"("stable": 1)"), "[[1, 2, 0]]"), "error[value]");
}

TEST(order, top_k_may_cut_a_tie_anywhere_until_pinned) {
  const Case c = row("top_k", "[5, 9, 5, 1]", R"("k": 2)");
  const auto of = [&](const char* indices, const char* settings) {
    return verdict(c, Outcome{.outputs = {tensor("[[9, 5]]"), tensor(indices, DType::i64)}},
                   settings);
  };
  EXPECT_EQ(of("[[1, 2]]", ""), "pass");
  EXPECT_EQ(of("[[1, 3]]", ""), "error[value]");
  EXPECT_EQ(of("[[1, 2]]", "argmax.ties=first"), "error[value]");
  EXPECT_EQ(of("[[1, 2]]", "argmax.ties=last"), "pass");
}

}  // namespace
}  // namespace kerf::test
