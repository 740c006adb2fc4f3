// The extensions of the pools, attention, rope and the losses, at values that are worked by hand.
#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

std::string with_positions(const Case& c, const std::string& y, const std::string& indices) {
  return verdict(c, Outcome{.outputs = {tensor(y), tensor(indices, DType::i64)}},
                 "max.nan=propagate");
}

TEST(pool_indices, count_within_the_plane_and_any_tie_passes) {
  const Case c = typed("max_pool1d+indices", R"("x": [[[5, 1, 5], [0, nan, 7]]], "kernel": 3)");
  EXPECT_EQ(with_positions(c, "[[[5], [nan]]]", "[[[0], [1]]]"), "pass");
  EXPECT_EQ(with_positions(c, "[[[5], [nan]]]", "[[[2], [1]]]"), "pass");
  for (const char* wrong : {"[[[1], [1]]]", "[[[0], [4]]]", "[[[0], [2]]]"})
    EXPECT_EQ(with_positions(c, "[[[5], [nan]]]", wrong), "error[value]") << wrong;
}

TEST(average_pool_forms, a_dilated_window_counts_its_own_taps_on_the_padding) {
  const Case c = typed("avg_pool1d+dilation", R"("x": [[[2, 4, 8]]], "kernel": 2, "stride": 1,
                                                 "dilation": 2, "pad_left": 1)");
  EXPECT_EQ(verdict(c, "[[[2, 5]]]"), "pass");
  EXPECT_EQ(verdict(c, "[[[4, 5]]]"), "error[value]");
}

TEST(average_pool_forms, a_divisor_replaces_the_count) {
  const Case c = typed("avg_pool2d+divisor", R"("x": [[[[1, 2], [4, 5]]]], "divisor": 3)");
  EXPECT_EQ(verdict(c, "[[[[4]]]]"), "pass");
  EXPECT_EQ(verdict(c, "[[[[3]]]]"), "error[value]");
}

TEST(class_losses, a_mean_divides_by_the_weights_of_the_rows_that_count) {
  const Case c = typed("nll_loss+weight+reduction", R"("x": [[-2, nan], [inf, nan], [0, -6]],
                                                       "labels": [0, -100, 1], "weight": [1, 3])");
  EXPECT_EQ(verdict(c, "5"), "pass");
  EXPECT_EQ(verdict(c, "10"), "error[value]");
  EXPECT_EQ(verdict(c, "nan"), "error[nonfinite]");
}

TEST(class_losses, the_mean_of_no_rows_is_nan_or_zero) {
  const Case c = typed("nll_loss+reduction", R"("x": [[-2]], "labels": [0], "ignore_index": 0)");
  EXPECT_EQ(verdict(c, "nan"), "pass");
  EXPECT_EQ(verdict(c, "0"), "pass");
  EXPECT_NE(verdict(c, "2"), "pass");
}

TEST(class_losses, a_label_that_is_no_class_must_be_refused) {
  const Case c = typed("cross_entropy+index", R"("x": [[0, 0]], "labels": [2])");
  EXPECT_EQ(verdict(c, refusal()), "pass");
  EXPECT_NE(verdict(c, "[0]"), "pass");
  EXPECT_EQ(verdict(c, "[0]", "labels.out_of_range=undefined"), "pass");
}

TEST(class_losses, smoothing_weighs_each_class_by_its_own_weight) {
  // The costs are 0 and 200, and the shares 3/4 and 1/4.
  const Case c = typed("cross_entropy+index+smoothing+weight+reduction",
                       R"("x": [[0, -200]], "labels": [0], "weight": [2, 4], "smoothing": 0.5)");
  EXPECT_EQ(verdict(c, "100"), "pass");
  EXPECT_EQ(verdict(c, "50"), "error[value]");
}

TEST(class_losses, a_mean_that_overflows_before_it_is_smoothed_is_a_warning) {
  const auto with = [](const std::string& score) {
    return typed(
        "cross_entropy+index+smoothing+weight+reduction",
        R"("labels": [0], "weight": [0.01, 1], "smoothing": 0.1, "x": [[)" + score + ", 0]]");
  };
  EXPECT_EQ(verdict(with("5e36"), R"("inf")"), "warning[overflow]");
  EXPECT_EQ(verdict(with("5e35"), R"("inf")"), "error[nonfinite]");
}

TEST(pointwise_loss_forms, a_weighted_mean_divides_by_the_count) {
  const Case c =
      typed("bce_with_logits+pos_weight+weight+reduction",
            R"("x": [-200, 200], "target": [1, 0], "pos_weight": [3], "weight": [1, 2])");
  EXPECT_EQ(verdict(c, "500"), "pass");
  EXPECT_EQ(verdict(c, "333.33334"), "error[value]");
}

TEST(pointwise_loss_forms, terms_of_a_gradient_that_overflow_and_cancel_are_a_warning) {
  const Case c = with_upstream(
      typed("bce_with_logits+pos_weight", R"("x": [-2e38], "target": [0], "pos_weight": [0])"),
      "[2]");
  const Outcome outcome{.outputs = {tensor("[0]")},
                        .input_grads = {tensor("[0]"), tensor("[nan]"), tensor("[]")}};
  EXPECT_EQ(verdict(c, outcome), "warning[overflow]");
}

TEST(attention_forms, the_cap_comes_before_the_bias) {
  const Case c = typed("attention+bias+no_mask+softcap",
                       R"("q": [[[[1]]]], "k": [[[[100], [0], [0]]]], "v": [[[[0], [4], [100]]]],
                          "bias": [[0, 2, -inf]], "softcap": 2)");
  EXPECT_EQ(verdict(c, "[[[[2]]]]"), "pass");
  EXPECT_EQ(verdict(c, "[[[[1.5]]]]"), "error[value]");
}

TEST(attention_forms, a_window_follows_the_causal_diagonal) {
  const Case c = typed("attention+no_mask+window",
                       R"("q": [[[[0]]]], "k": [[[[0], [0], [0]]]], "v": [[[[1], [2], [4]]]],
                          "causal": "bottom_right", "window_left": 1, "window_right": 2)");
  EXPECT_EQ(verdict(c, "[[[[3]]]]"), "pass");
  EXPECT_EQ(verdict(c, "[[[[1]]]]"), "error[value]");
}

TEST(attention_forms, the_logsumexp_is_natural_and_leaves_out_masked_keys) {
  const Case c = typed("attention+lse", R"("q": [[[[1]]]], "k": [[[[1], [1], [9]]]],
                                           "v": [[[[2], [2], [2]]]], "mask": [[1, 1, 0]])");
  const auto with_lse = [&](const char* lse) {
    return verdict(c, Outcome{.outputs = {tensor("[[[[2]]]]"), tensor(lse)}});
  };
  EXPECT_EQ(with_lse("[[[1.6931472]]]"), "pass");
  EXPECT_EQ(with_lse("[[[2.442695]]]"), "error[value]");
}

TEST(rope_forms, positions_pick_the_angle_and_the_rest_of_the_head_is_copied) {
  const Case c = typed("rope+partial+positions", R"("x": [[[[1, 2, 3, 4]]]], "cos": [[1], [0]],
                                                    "sin": [[0], [1]], "positions": [[1]])");
  EXPECT_EQ(verdict(c, "[[[[-2, 1, 3, 4]]]]"), "pass");
  EXPECT_EQ(verdict(c, "[[[[-3, 2, 1, 4]]]]"), "error[value]");
}

}  // namespace
}  // namespace kerf::test
