// The normalisers, and the losses and distances that are built on them.
#include <gtest/gtest.h>

#include "judge/typed_cases.h"

namespace kerf::test {
namespace {

std::string with_gradients(const Case& c, const char* y, const std::vector<const char*>& gradients,
                           const std::string& settings = "") {
  Outcome outcome{.outputs = {tensor(y)}};
  for (const char* gradient : gradients) outcome.input_grads.push_back(tensor(gradient));
  return verdict(c, outcome, settings);
}

TEST(normalisers, a_stalled_16_bit_sum_can_be_declared_but_an_absorbed_logarithm_cannot) {
  // In bf16, 256 + 1 = 256.
  const Case flat = typed("softmax", R"("x": )" + row_of("0", 512), DType::bf16);
  EXPECT_EQ(verdict(flat, row_of("0.00390625", 512)), "error[range]");
  EXPECT_EQ(verdict(flat, row_of("0.00390625", 512), "accumulate=native"), "pass");
  for (const DType dtype : {DType::bf16, DType::f32}) {
    EXPECT_EQ(verdict(typed("softmax", R"("x": [[3e8, 3e8]])", dtype), "[[1, 1]]"), "error[range]");
  }
}

TEST(normalisers, sparsemax_may_mix_the_sides_of_a_kink_and_only_there) {
  const Case kink = with_upstream(typed("sparsemax", R"("x": [[1, 0]])"), "[[0, 2]]");
  for (const char* dx : {"[[0, 0]]", "[[-1, 1]]", "[[-2, 2]]"}) {
    EXPECT_EQ(with_gradients(kink, "[[1, 0]]", {dx}), "pass") << dx;
  }
  EXPECT_EQ(with_gradients(kink, "[[1, 0]]", {"[[2, 2]]"}), "error[gradient]");
  const Case clear = with_upstream(typed("sparsemax", R"("x": [[2, 0]])"), "[[0, 2]]");
  EXPECT_EQ(with_gradients(clear, "[[1, 0]]", {"[[-2, 2]]"}), "error[gradient]");
}

TEST(normalisers, log_softmax_does_not_underflow_with_the_probability) {
  const Case c = typed("log_softmax", R"("x": [[0, -200, -inf]])");
  EXPECT_EQ(verdict(c, "[[0, -200, -inf]]"), "pass");
  EXPECT_EQ(verdict(c, "[[1e-7, -200, -inf]]"), "warning[tail]");
  EXPECT_EQ(verdict(c, "[[0, -inf, -inf]]"), "error[nonfinite]");
}

TEST(normalisers, rms_norm_may_round_before_gamma_where_that_is_declared) {
  // 3 / sqrt(5) = 1.3416 is 1.34375 in bf16. Times 1.0625, they round to 1.4219 and 1.4297.
  const Case c = typed("rms_norm", R"("x": [[3, 1]], "gamma": [1.0625, 0])", DType::bf16);
  EXPECT_EQ(verdict(c, "[[1.421875, 0]]"), "pass");
  EXPECT_EQ(verdict(c, "[[1.4296875, 0]]"), "warning[precision]");
  EXPECT_EQ(verdict(c, "[[1.4296875, 0]]", "rounding=op"), "pass");
}

TEST(normalisers, squares_that_overflow_are_a_warning) {
  const Case c = typed("l2_normalize", R"("x": [[3e25, 4e25]])");
  EXPECT_EQ(verdict(c, "[[0.6, 0.8]]"), "pass");
  EXPECT_EQ(verdict(c, "[[0, 0]]"), "warning[overflow]");
  EXPECT_EQ(verdict(typed("l2_normalize", R"("x": [[3, 4]])"), "[[0, 0]]"), "error[value]");
}

TEST(normalisers, a_variance_that_cancels_under_an_offset_is_an_error) {
  const std::string x = R"("x": [[[5000, 5002]]], "gamma": [1], "beta": [0])";
  for (const Case& c : {typed("group_norm", x),
                        typed("batch_norm", x + R"(, "mean": [0], "var": [1], "training": 1)")}) {
    EXPECT_EQ(verdict(c, "[[[-1, 1]]]"), "pass");
    EXPECT_EQ(verdict(c, "[[[-0.7071, 0.7071]]]"), "error[value]");
  }
}

TEST(normalisers, a_huge_gamma_may_overflow_on_the_way_to_the_gradient_of_var) {
  const auto of = [](const std::string& gamma) {
    const std::string rest = R"("x": [[[2]]], "beta": [0], "mean": [0], "var": [100], "gamma": )";
    return with_upstream(typed("batch_norm", rest + gamma + R"(, "eps": 1e-12)"), "[[[1]]]");
  };
  const auto huge = [&](const char* dvar) {
    return with_gradients(of("[2e38]"), "[[[4e37]]]",
                          {"[[[2e37]]]", "[0.2]", "[1]", "[-2e37]", dvar});
  };
  EXPECT_EQ(huge("[-2e35]"), "pass");
  EXPECT_EQ(huge(R"(["-inf"])"), "warning[overflow]");
  EXPECT_EQ(with_gradients(of("[2]"), "[[[0.4]]]",
                           {"[[[0.2]]]", "[0.2]", "[1]", "[-0.2]", R"(["-inf"])"}),
            "error[gradient]");
}

TEST(normalisers, clipping_a_row_of_zeros_has_a_gradient) {
  const Case c = with_upstream(typed("clip_by_norm", R"("x": [[0, 0]])"), "[[1, 2]]");
  EXPECT_EQ(with_gradients(c, "[[0, 0]]", {"[[1, 2]]"}), "pass");
  EXPECT_EQ(with_gradients(c, "[[0, 0]]", {"[[nan, nan]]"}), "error[gradient]");
}

TEST(normalisers, a_rounded_prefix_sum_may_take_many_near_ties_into_the_support) {
  const auto row = [](const char* first, const char* rest) {
    return "[[" + std::string(first) + ", " + row_of(rest, 414).substr(2);
  };
  const auto of = [&](const char* top, const char* weight) {
    return verdict(typed("sparsemax", R"("x": )" + row(top, "-1")), row(weight, "0"));
  };
  EXPECT_EQ(of("0.002", "1.002"), "pass");
  EXPECT_EQ(of("0.002", "1.003"), "error[value]");
  EXPECT_EQ(of("0.1", "1.002"), "error[value]");
}

TEST(losses, a_masked_score_costs_nothing_under_a_zero_label_and_inf_under_any_other) {
  for (const char* op : {"cross_entropy", "sparsemax_loss"}) {
    const Case spared = typed(op, R"("x": [[0, -inf]], "labels": [[1, 0]])");
    EXPECT_EQ(verdict(spared, "[0]"), "pass");
    EXPECT_EQ(verdict(spared, "[nan]"), "warning[limit]");
    const Case hit = typed(op, R"("x": [[0, -inf]], "labels": [[0.5, 0.5]])");
    EXPECT_EQ(verdict(hit, "[inf]"), "pass");
    EXPECT_EQ(verdict(hit, "[nan]"), "error[nonfinite]");
  }
}

TEST(losses, an_unshifted_sum_of_the_largest_scores_may_overflow_with_a_warning) {
  const auto of = [](const std::string& x) {
    const std::string scores = R"("x": [[)" + x + ", " + x + "]], ";
    return verdict(typed("cross_entropy", scores + R"("labels": [[0.50000006, 0.5]])"), "[-inf]");
  };
  EXPECT_EQ(of("3.4028235e38"), "warning[conditioning]");
  EXPECT_EQ(of("3.4e38"), "error[nonfinite]");
}

TEST(losses, small_terms_of_sparsemax_loss_may_round_at_the_size_of_a_large_one) {
  // One score far below 64 equal ones, which share the weight and half the label.
  constexpr float kLabel = 1.0F / 128, kTau = -1.0F / 64;
  std::string x = "-2000", labels = "0.5";
  float loss = 0.5F * (0.25F + 2000);
  for (int i = 0; i < 64; ++i) {
    x += ", 0";
    labels += ", 0.0078125";
    loss += (kLabel * kLabel - kTau * kTau) / 2;
  }
  const Case c = typed("sparsemax_loss", R"("x": [[)" + x + R"(]], "labels": [[)" + labels + "]]");
  EXPECT_EQ(verdict(c, "[" + std::to_string(loss) + "]"), "pass");
  EXPECT_EQ(verdict(c, "[1000.15]"), "error[value]");
}

TEST(losses, labels_get_their_gradient_or_none) {
  const Case c =
      with_upstream(typed("cross_entropy", R"("x": [[0, 0]], "labels": [[1, 0]])"), "[1]");
  const auto of = [&](const char* dlabels, const char* settings) {
    return with_gradients(c, "[0.6931472]", {"[[-0.5, 0.5]]", dlabels}, settings);
  };
  EXPECT_EQ(of("[[0.6931472, 0.6931472]]", ""), "pass");
  EXPECT_EQ(of("[[0, 0]]", ""), "pass");
  EXPECT_EQ(of("[[1, 1]]", ""), "error[gradient]");
  EXPECT_EQ(of("[[0, 0]]", "cross_entropy.label_gradient=exact"), "error[gradient]");
}

TEST(losses, kl_div_takes_log_probabilities_and_a_zero_target_costs_nothing) {
  EXPECT_EQ(verdict(typed("kl_div", R"("x": [-2], "target": [1])"), "[2]"), "pass");
  EXPECT_EQ(verdict(typed("kl_div", R"("x": [1], "target": [1], "log_input": 0)"), "[0]"), "pass");
  EXPECT_EQ(verdict(typed("kl_div", R"("x": [-2], "target": [0])"), "[nan]"), "error[nonfinite]");
  EXPECT_EQ(verdict(typed("kl_div", R"("x": [-inf], "target": [0])"), "[nan]"), "warning[limit]");
}

TEST(losses, bce_with_logits_may_lose_its_tail_but_must_not_overflow) {
  EXPECT_EQ(verdict(typed("bce_with_logits", R"("x": [-20], "target": [0])"), "[0]"),
            "warning[tail]");
  EXPECT_EQ(verdict(typed("bce_with_logits", R"("x": [100], "target": [0])"), "[inf]"),
            "error[nonfinite]");
}

TEST(losses, cosine_similarity_floors_each_norm_or_their_product) {
  const Case c = typed("cosine_similarity", R"("a": [[1e-9]], "b": [[100]])");
  EXPECT_EQ(verdict(c, "[0.1]"), "pass");
  EXPECT_EQ(verdict(c, "[1]"), "pass");
  EXPECT_EQ(verdict(c, "[1]", "cosine_similarity.eps=each"), "error[value]");
}

TEST(losses, the_expansion_of_cdist_is_a_warning_until_declared_and_never_nan) {
  const Case c = typed("cdist", R"("a": [[4096]], "b": [[4097]])");
  EXPECT_EQ(verdict(c, "[[1]]"), "pass");
  EXPECT_EQ(verdict(c, "[[0]]"), "warning[conditioning]");
  EXPECT_EQ(verdict(typed("cdist", R"("a": [[4e6, 0]], "b": [[4e6, 1]])"), "[[0]]"),
            "warning[conditioning]");
  EXPECT_EQ(verdict(c, "[[0]]", "cdist.method=expansion"), "pass");
  EXPECT_EQ(verdict(c, "[[nan]]", "cdist.method=expansion"), "error[nonfinite]");
}

TEST(normalisers, gradient_that_underflows_through_a_small_entry_is_a_warning) {
  const auto of = [](const char* x, const char* y, const char* dx, const char* dgamma) {
    const Case c = typed("rms_norm", R"("gamma": [0, 0.8], "x": )" + std::string(x));
    return with_gradients(with_upstream(c, "[[0, 1]]"), y, {dx, dgamma});
  };
  EXPECT_EQ(of("[[1e11, 4e-8]]", "[[0, 4.5254834e-19]]", "[[-4.5256333e-30, 1.1313709e-11]]",
               "[0, 5.656854e-19]"),
            "warning[overflow]");
  EXPECT_EQ(of("[[1e11, 4]]", "[[0, 4.5254834e-11]]", "[[-4.5256333e-22, 1.1313709e-11]]",
               "[0, 5.656854e-11]"),
            "error[gradient]");
}

TEST(normalisers, folded_bias_that_overflows_is_a_warning) {
  const Case c = typed("layer_norm", R"("x": [[-1]], "gamma": [-1e35], "beta": [-3.3e38])");
  EXPECT_EQ(verdict(c, "[[-inf]]"), "warning[overflow]");
}

TEST(normalisers, folded_gradient_that_overflows_on_a_large_offset_is_a_warning) {
  const auto nan_gradient = [](const std::string& x) {
    const Case c = with_upstream(
        typed("layer_norm", R"("gamma": [1, 1], "beta": [0, 0], "x": )" + x), "[[1, 0.5]]");
    return verdict(
        c, Outcome{.outputs = {tensor("[[0, 0]]")},
                   .input_grads = {tensor("[[nan, nan]]"), tensor("[0, 0]"), tensor("[1, 0.5]")}});
  };
  EXPECT_EQ(nan_gradient("[[5e19, 5e19]]"), "warning[overflow]");
  EXPECT_EQ(nan_gradient("[[5e9, 5e9]]"), "error[gradient]");
}

}  // namespace
}  // namespace kerf::test
