#include <gmock/gmock.h>

#include "frontend/lookup.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(conventions, a_masked_row_is_nan_or_zeros_until_pinned) {
  for (const std::string op : {"softmax", "sparsemax"}) {
    const Case c = typed(op, R"("x": [[-inf, -inf]])");
    EXPECT_EQ(verdict(c, "[[nan, nan]]"), "pass");
    EXPECT_EQ(verdict(c, "[[0, 0]]"), "pass");
    EXPECT_EQ(verdict(c, "[[0.5, 0.5]]"), "error[value]");
    EXPECT_NE(verdict(c, "[[nan, 0]]"), "pass");
    EXPECT_EQ(verdict(c, "[[nan, nan]]", op + ".masked_row=zero"), "error[nonfinite]");
    EXPECT_EQ(verdict(c, "[[0, 0]]", op + ".masked_row=nan"), "error[nonfinite]");
  }
}

TEST(conventions, softmax_of_infinity_is_nan_or_the_limit) {
  const Case c = typed("softmax", R"("x": [[inf, 0]])");
  for (const char* y : {"[[nan, nan]]", "[[nan, 0]]", "[[1, 0]]"}) EXPECT_EQ(verdict(c, y), "pass");
  EXPECT_NE(verdict(c, "[[0, 1]]"), "pass");
  EXPECT_EQ(verdict(c, "[[nan, 0]]", "softmax.infinite=limit"), "error[nonfinite]");
  EXPECT_EQ(verdict(c, "[[1, 0]]", "softmax.infinite=nan"), "error[nonfinite]");
}

TEST(conventions, an_answer_that_several_admit_is_named_once) {
  const Case c = typed("softmax", R"("x": [[inf, 0]])");
  for (const char* y : {"[[0.5, 0]]", "[[nan, 0.5]]", "[[0.5, 0.5]]"}) {
    FakeCaller caller([&](const Case&, CallOptions) { return Outcome{.outputs = {tensor(y)}}; });
    const Verdict wrong =
        judge(kernel_for(c), c, caller, Scrutiny::exact).verdict.value_or(Verdict{});
    EXPECT_THAT(wrong.message, testing::HasSubstr("= 0.5, expected "));
    EXPECT_THAT(wrong.message, testing::Not(testing::ContainsRegex("nan.*nan")));
  }
}

TEST(conventions, max_over_nan_is_never_a_third_value) {
  const Case c = typed("max", R"("x": [[3, nan, 1]])");
  EXPECT_EQ(verdict(c, "[nan]"), "pass");
  EXPECT_EQ(verdict(c, "[3]"), "pass");
  EXPECT_EQ(verdict(c, "[1]"), "error[value]");
  EXPECT_EQ(verdict(c, "[3]", "max.nan=propagate"), "error[nonfinite]");
  EXPECT_EQ(verdict(c, "[nan]", "max.nan=ignore"), "error[nonfinite]");
}

TEST(conventions, argmax_over_nan_gives_the_nan_or_the_largest_number) {
  const Case c = typed("argmax", R"("x": [[3, nan, 1]])");
  EXPECT_EQ(verdict(c, "[0]"), "pass");
  EXPECT_EQ(verdict(c, "[1]"), "pass");
  EXPECT_EQ(verdict(c, "[2]"), "error[value]");
  EXPECT_EQ(verdict(c, "[0]", "argmax.nan=first"), "error[value]");
  EXPECT_EQ(verdict(c, "[1]", "argmax.nan=ignore"), "error[value]");
}

TEST(conventions, argmax_ties_go_to_any_until_pinned) {
  const Case c = typed("argmax", R"("x": [[5, 1, 5, 5]])");
  const auto passing = [&](const char* settings) {
    std::string positions;
    for (const std::string i : {"0", "1", "2", "3", "4"}) {
      if (verdict(c, "[" + i + "]", settings) == "pass") positions += i;
    }
    return positions;
  };
  EXPECT_EQ(passing(""), "023");
  EXPECT_EQ(passing("argmax.ties=first"), "0");
  EXPECT_EQ(passing("argmax.ties=last"), "3");
}

TEST(conventions, an_integer_sum_wraps_or_widens) {
  const Case c = typed("sum", R"("x": [[100, 100]])", DType::i8);
  const Outcome widened{.outputs = {tensor("[200]", DType::i64)}};
  EXPECT_EQ(verdict(c, "[-56]"), "pass");
  EXPECT_EQ(verdict(c, widened), "pass");
  EXPECT_EQ(verdict(c, "[127]"), "error[value]");
  EXPECT_EQ(verdict(c, widened, "sum.integers=wrap"), "error[dtype]");
  EXPECT_EQ(verdict(c, "[-56]", "sum.integers=widen"), "error[dtype]");
}

TEST(conventions, each_op_has_its_own_rule_for_an_empty_axis) {
  const auto empty = [](const char* op) { return typed(op, R"("x": [[]])"); };
  EXPECT_EQ(verdict(empty("softmax"), "[[]]"), "pass");
  EXPECT_EQ(verdict(empty("softmax"), refusal()), "warning[rejected]");
  for (const char* op : {"max", "logsumexp"}) {
    EXPECT_EQ(verdict(empty(op), "[-inf]"), "pass");
    EXPECT_EQ(verdict(empty(op), refusal()), "pass");
    EXPECT_EQ(verdict(empty(op), "[0]"), "error[nonfinite]");
  }
  EXPECT_EQ(verdict(empty("argmax"), refusal()), "pass");
  EXPECT_EQ(verdict(empty("argmax"), "[0]"), "error[accepted]");
  const Case product = typed("matmul", R"("a": [[]], "b": {"shape": [0, 1], "data": []})");
  EXPECT_EQ(verdict(product, "[[0]]"), "pass");
  EXPECT_EQ(verdict(product, refusal()), "error[rejected]");
}

TEST(conventions, a_stray_index_is_refused_or_does_what_is_declared) {
  const Case beyond = typed("scatter_div", R"("x": [[6], [8]], "indices": [2], "updates": [[2]])");
  EXPECT_EQ(verdict(beyond, refusal()), "pass");
  EXPECT_EQ(verdict(beyond, "[[6], [8]]"), "error[accepted]");
  EXPECT_EQ(verdict(beyond, "[[6], [8]]", "indices.out_of_range=skip"), "pass");
  EXPECT_EQ(verdict(beyond, "[[6], [4]]", "indices.out_of_range=clamp"), "pass");
  EXPECT_EQ(verdict(beyond, "[[6], [8]]", "indices.out_of_range=clamp"), "error[value]");
  const Case below = typed("scatter_div", R"("x": [[6], [8]], "indices": [-1], "updates": [[2]])");
  EXPECT_EQ(verdict(below, "[[6], [4]]"), "error[accepted]");
  EXPECT_EQ(verdict(below, "[[6], [4]]", "indices.negative=wrap"), "pass");
}

TEST(conventions, division_by_zero_may_be_refused_but_never_signals) {
  const std::string inputs = R"("x": [[6]], "indices": [0], "updates": [[0]])";
  const Case floats = typed("scatter_div", inputs), ints = typed("scatter_div", inputs, DType::i32);
  EXPECT_EQ(verdict(floats, "[[inf]]"), "pass");
  EXPECT_EQ(verdict(floats, "[[6]]"), "error[nonfinite]");
  EXPECT_EQ(verdict(ints, "[[12345]]"), "pass");
  for (const Case& c : {floats, ints}) {
    EXPECT_EQ(verdict(c, refusal()), "pass");
    EXPECT_EQ(verdict(c, Outcome{.status = Status::crashed}), "error[crash]");
  }
}

TEST(conventions, tied_maxima_share_the_gradient_in_any_way) {
  const Case c = with_upstream(typed("max", R"("x": [[2, 2, 1]])"), "[4]");
  const auto of = [&](const char* dx) {
    return verdict(c, Outcome{.outputs = {tensor("[2]")}, .input_grads = {tensor(dx)}});
  };
  for (const char* dx : {"[[4, 0, 0]]", "[[0, 4, 0]]", "[[2, 2, 0]]"}) EXPECT_EQ(of(dx), "pass");
  for (const char* dx : {"[[4, 4, 0]]", "[[0, 0, 0]]", "[[2, 1, 1]]", "[[8, -4, 0]]"}) {
    EXPECT_EQ(of(dx), "error[gradient]") << dx;
  }
}

Case uniform(const std::string& low, const std::string& high) {
  return typed("random_uniform", R"("n": 1, "low": )" + low + R"(, "high": )" + high);
}

TEST(conventions, uniform_samples_lie_in_the_half_open_range) {
  EXPECT_EQ(verdict(uniform("1", "2"), "[1]"), "pass");
  EXPECT_EQ(verdict(uniform("1", "2"), "[2]"), "error[range]");
  EXPECT_EQ(verdict(uniform("1", "2"), refusal()), "error[rejected]");
  EXPECT_EQ(verdict(uniform("-3e38", "3e38"), "[inf]"), "error[range]");
  EXPECT_EQ(verdict(uniform("-inf", "0"), "[nan]"), "error[range]");
  EXPECT_EQ(verdict(uniform("-inf", "0"), refusal()), "pass");
  EXPECT_EQ(verdict(uniform("0", "inf"), "[inf]"), "warning[limit]");
  EXPECT_EQ(verdict(uniform("inf", "inf"), "[nan]"), "pass");
}

TEST(conventions, uniform_may_declare_that_it_reaches_a_finite_upper_bound) {
  const std::string included = "random_uniform.high=included";
  EXPECT_EQ(verdict(uniform("1", "2"), "[2]", included), "pass");
  EXPECT_EQ(verdict(uniform("1", "2"), "[2.0000002]", included), "error[range]");
  EXPECT_EQ(verdict(uniform("0", "inf"), "[inf]", included), "warning[limit]");
}

TEST(conventions, saturate_demands_its_four_answers) {
  const std::string saturate = "random_uniform.infinite_bounds=saturate";
  for (const auto& [c, answer] : {std::pair{uniform("-inf", "0"), "[-inf]"},
                                  {uniform("0", "inf"), "[inf]"},
                                  {uniform("-inf", "-inf"), "[-inf]"},
                                  {uniform("inf", "inf"), "[inf]"}}) {
    SCOPED_TRACE(shown(c));
    for (const std::string y : {"[-inf]", "[inf]", "[nan]", "[-1]", "[1]"}) {
      EXPECT_EQ(verdict(c, y, saturate), y == answer ? "pass" : "error[range]") << y;
    }
    EXPECT_EQ(verdict(c, refusal(), saturate), "error[rejected]");
  }
}

TEST(conventions, a_misspelt_one_gets_a_suggestion) {
  EXPECT_THAT(complaint_of([] { check_settings({{"argmax.tie", "first"}}); }),
              testing::HasSubstr("did you mean 'argmax.ties'"));
  EXPECT_THAT(complaint_of([] { check_settings({{"argmax.ties", "frist"}}); }),
              testing::HasSubstr("first"));
}

}  // namespace
}  // namespace kerf::test
