#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(random_int, leaves_out_its_upper_bound) {
  const Case c = typed("random_int", R"("n": 2, "low": -3, "high": 4)", DType::i8);
  EXPECT_EQ(verdict(c, "[-3, 3]"), "pass");
  EXPECT_EQ(verdict(c, "[-3, 4]"), "error[range]");
  EXPECT_EQ(verdict(c, "[-4, 3]"), "error[range]");
  EXPECT_EQ(verdict(c, refusal()), "error[rejected]");
}

TEST(random_int, may_refuse_a_width_that_overflows) {
  const Case c = typed("random_int", R"("n": 1, "low": -100, "high": 100)", DType::i8);
  EXPECT_EQ(verdict(c, refusal()), "pass");
  EXPECT_EQ(verdict(c, "[100]"), "error[range]");
}

TEST(random_normal, is_finite_and_within_40_deviations) {
  const Case c = typed("random_normal", R"("n": 1, "mean": 5, "std": 2)");
  EXPECT_EQ(verdict(c, "[-70]"), "pass");
  for (const char* y : {"[-80]", "[inf]", "[nan]"}) EXPECT_EQ(verdict(c, y), "error[range]");
}

TEST(random_normal, without_a_deviation_gives_its_mean_or_refuses) {
  const Case c = typed("random_normal", R"("n": 1, "mean": 5, "std": 0)");
  EXPECT_EQ(verdict(c, "[5]"), "pass");
  EXPECT_EQ(verdict(c, refusal()), "pass");
  EXPECT_EQ(verdict(c, "[5.000001]"), "error[range]");
}

TEST(random_truncated_normal, stays_near_the_likeliest_point_of_its_range) {
  const Case c = typed("random_truncated_normal", R"("n": 1, "low": -500, "high": -9)");
  EXPECT_EQ(verdict(c, "[-9]"), "pass");
  EXPECT_EQ(verdict(c, "[-10]"), "pass");
  EXPECT_EQ(verdict(c, "[-8.999999]"), "error[range]");
  EXPECT_EQ(verdict(c, "[-500]"), "error[range]");
}

TEST(samplers, may_refuse_a_range_only_if_flushing_empties_it) {
  for (const char* op : {"random_uniform", "random_truncated_normal"}) {
    EXPECT_EQ(verdict(typed(op, R"("n": 1, "low": 0, "high": 1e-38)"), refusal()), "pass");
    EXPECT_EQ(verdict(typed(op, R"("n": 1, "low": 0, "high": 2e-38)"), refusal()),
              "error[rejected]");
  }
}

TEST(categorical, never_draws_a_masked_class) {
  const Case c = typed("categorical", R"("logits": [[0, -inf, -50]], "n": 2)");
  EXPECT_EQ(verdict(c, "[[0, 2]]"), "pass");
  EXPECT_EQ(verdict(c, "[[0, 1]]"), "error[range]");
  EXPECT_EQ(verdict(c, "[[0, 3]]"), "error[range]");
}

TEST(categorical, asks_nothing_of_a_row_without_a_distribution) {
  for (const std::string row : {"[[-inf, -inf]]", "[[nan, 0]]", "[[inf, 0]]"})
    EXPECT_EQ(verdict(typed("categorical", R"("n": 1, "logits": )" + row), "[[2]]"), "pass");
  EXPECT_EQ(verdict(typed("categorical", R"("n": 1, "logits": [[]])"), "[[0]]"), "error[accepted]");
}

}  // namespace
}  // namespace kerf::test
