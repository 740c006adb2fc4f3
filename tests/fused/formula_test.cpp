#include <gmock/gmock.h>

#include "frontend/definition.h"
#include "frontend/lookup.h"
#include "generate/random_case.h"
#include "judge/expectation.h"
#include "judge/typed_cases.h"
#include "numeric/error.h"
#include "signature/structure.h"
#include "store/case_file.h"
#include "support/judging.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kFormulas[] = {
    "y[r,c] = rms_norm(x[r,c] + res[r,c], g[c], eps=1e-6) * silu(gate[r,c])",
    "y[b,m,n] = gelu(a[b,m,k] @ w[n,k] * alpha + bias[n])",
    "e = exp(x[r,c] - max(x, axis=r)); y[c,r] = e / sum(e, axis=[r])",
    "h[n] = where(m[n], x[n]**2, -1); s[] = mean(log(1 + exp(h)) * (h > 0.1)) / n",
    "y[i,d] = attention(q[i,d], k[j,d], v[j,d], keep[i,j]) - relu(q)",
    "y[n,f,out_h,out_w] = conv2d(x[n,c,h,w], k[f,c,kh,kw], 0, stride_h=2) + b[f]",
    "y[r] = argmax(x[r,c] * s[c])",
    "y[i,j] = softmax(where(index(j) <= index(i), x[i,j] / size(j), -inf))",
    "s[r]:f32 = max(abs(x[r,c]:f16)) / 127; q[r,c]:i8 = clamp(round(x / s), -127, 127)",
    "y[m,n]:bf16 = cast((a[m,k]:i8 - z[m]:u8) @ b[k,n]:i8 * s[n], f16) + cast(c[n]:f64, f8e4m3)",
    "p, i[r,j]:i32 = top_k(x[r,e] * 0.1, k=2); w[r,j] = gather(b[r,e], i) + p",
    "y[r] = cross_entropy(x[r,c], t[r]:i32) * ((t != 0) | !m[r])",
};

std::string complaint(const std::string& formula) try {
  return "none, for " + define_op(formula).name;
} catch (const Error& error) {
  return error.what();
}

Expectation expected(const std::string& formula, const std::string& members) {
  const Case c = parse_case(R"({"define": ")" + formula + R"(", )" + members + "}").last();
  const Op& op = find_op(c.op);
  return expect(op, c, {}, open_choices(op.conventions, {}).front(), Enclosure::exact,
                !c.output_grads.empty());
}

std::vector<double> ideals(const ExpectedTensor& tensor) {
  std::vector<double> values;
  values.reserve(tensor.floats.size());
  for (const Allowed& y : tensor.floats) values.push_back(y.ideal);
  return values;
}

std::vector<double> values_of(const std::string& formula, const std::string& inputs) {
  return ideals(expected(formula, R"("inputs": {)" + inputs + "}").outputs[0]);
}

TEST(formula, axes_are_matched_by_name) {
  const std::string x = R"("x": [[1, 2], [3, 4]])";
  EXPECT_THAT(values_of("y[r,c] = x[r,c] * s[r]", x + R"(, "s": [1, 10])"),
              ElementsAre(1, 2, 30, 40));
  EXPECT_THAT(values_of("y[c,r] = x[r,c]", x), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(values_of("y[r,c] = x[r,c] - sum(x, axis=r)", x), ElementsAre(-3, -4, -1, -2));
  EXPECT_THAT(values_of("y[r,j] = x[r,c] @ w[j,c]", x + R"(, "w": [[0, 1]])"), ElementsAre(2, 4));
  EXPECT_THAT(values_of("y[] = sum(x[r,c], axis=[r,c]) / c", x), ElementsAre(5));
}

TEST(formula, operators_bind_as_in_python) {
  EXPECT_THAT(values_of("y[n] = -x[n]**2 + 8 / 2 / (x - 1) - (1 - x)", R"("x": [3])"),
              ElementsAre(-5));
}

TEST(formula, gradients_add_up_over_uses_and_broadcasts) {
  const Expectation all =
      expected("y[r,c] = x[r,c] * x / s[c] + x",
               R"("inputs": {"x": [[1], [3]], "s": [2]}, "output_grads": {"y": [[1], [1]]})");
  EXPECT_THAT(ideals(all.gradients[0]), ElementsAre(2, 4));
  EXPECT_THAT(ideals(all.gradients[1]), ElementsAre(-2.5));
}

TEST(formula, index_is_the_position_along_an_axis_and_size_its_length) {
  const std::string x = R"("x": [[1, 2], [3, 4]])";
  EXPECT_THAT(values_of("y[i,j] = where(index(j) <= index(i), x[i,j], 0)", x),
              ElementsAre(1, 0, 3, 4));
  EXPECT_THAT(values_of("y[i,j] = x[i,j] * size(i) + index(j)", x), ElementsAre(2, 5, 6, 9));
  EXPECT_EQ(define_op("y[i,j] = x[i,j] + index(i)").batch_dim, "");
  EXPECT_THAT(complaint("y[i] = x[i] + size(k)"), HasSubstr("no tensor has this axis"));
  EXPECT_THAT(complaint("y[i] = x[i] + index(x[i])"), HasSubstr("the name of one axis"));
}

TEST(formula, a_bare_axis_name_is_refused_in_a_comparison) {
  const auto refusal = [](const char* formula) {
    return test::complaint_of([&] { check_unambiguous(define_op(formula)); });
  };
  EXPECT_THAT(refusal("y[i,j] = where(j <= i, x[i,j], 0)"), HasSubstr("write index(j)"));
  EXPECT_THAT(refusal("y[i,j] = where(i - j < 5, x[i,j], 0)"), HasSubstr("write index(i)"));
  EXPECT_THAT(refusal("y[i,j] = where(index(j) - i < 5, x[i,j], 0)"), HasSubstr("write index(i)"));
  EXPECT_EQ(refusal("y[i,j] = where(x[i,j] > sum(x) / j, x, 0)"), "no error");
}

TEST(formula, an_integer_input_leaves_the_gradients_of_the_others) {
  const Expectation all =
      expected("y[r] = sum(one_hot(t[r], depth=2) * x[r,depth])",
               R"("inputs": {"t": [1], "x": [[5, 7]]}, "output_grads": {"y": [3]})");
  EXPECT_THAT(ideals(all.gradients.at(1)), ElementsAre(0, 3));
}

TEST(formula, the_maximum_of_a_value_and_itself_is_no_tie) {
  const Allowed dx = expected("y[n] = maximum(x[n] * 2, x[n] * 2)",
                              R"("inputs": {"x": [1]}, "output_grads": {"y": [3]})")
                         .gradients[0]
                         .floats[0];
  EXPECT_EQ(dx.low, 6);
  EXPECT_EQ(dx.high, 6);
}

TEST(formula, a_mask_that_multiplies_an_overflowed_gradient_is_a_warning) {
  const auto nan_gradient = [](const std::string& w) {
    const Case c = test::with_upstream(
        test::defined("y[n] = where(x[n] > 3, x, 0) * w[n]", R"("x": [0], "w": )" + w, DType::f16),
        "[2]");
    const Tensor zero = test::tensor("[0]", DType::f16);
    return test::verdict(
        c, Outcome{.outputs = {zero}, .input_grads = {test::tensor("[nan]", DType::f16), zero}},
        "rounding=op");
  };
  EXPECT_EQ(nan_gradient("[40000]"), "warning[overflow]");
  EXPECT_EQ(nan_gradient("[30000]"), "error[gradient]");
}

TEST(formula, a_maximum_that_masks_an_overflowed_gradient_is_a_warning) {
  const Case c = test::with_upstream(
      test::defined("y[n] = maximum(x[n], 3) * w[n]", R"("x": [0], "w": [20000])", DType::f16),
      "[4]");
  const auto half = [](const char* json) { return test::tensor(json, DType::f16); };
  const Outcome outcome{.outputs = {half("[60000]")}, .input_grads = {half("[nan]"), half("[12]")}};
  EXPECT_EQ(test::verdict(c, outcome, "rounding=op"), "warning[overflow]");
  EXPECT_EQ(test::verdict(c, outcome), "error[gradient]");
}

TEST(formula, a_stored_partial_product_may_overflow_in_any_grouping) {
  const auto infinite = [](const std::string& x, const char* settings) {
    return test::verdict(test::defined("y[n] = 0.1 * (x[n] * x)", R"("x": )" + x, DType::f16),
                         "[inf]", settings);
  };
  EXPECT_EQ(infinite("[300]", "rounding=op"), "warning[overflow]");
  EXPECT_EQ(infinite("[200]", "rounding=op"), "error[nonfinite]");
  EXPECT_EQ(infinite("[300]", ""), "error[nonfinite]");
}

TEST(formula, a_pole_that_a_chain_of_quotients_hides_may_give_a_nan_gradient) {
  const auto nan_gradient = [](const char* formula) {
    const Case c = test::with_upstream(test::defined(formula, R"("x": [0])"), "[1]");
    return test::verdict(
        c, Outcome{.outputs = {test::tensor("[0]")}, .input_grads = {test::tensor("[nan]")}});
  };
  EXPECT_EQ(nan_gradient("y[n] = 2 / (3 / x[n])"), "warning[limit]");
  EXPECT_EQ(nan_gradient("y[n] = 2 * x[n] / 3"), "error[gradient]");
}

TEST(formula, labels_that_it_computes_are_judged_by_their_values) {
  const auto verdict = [](const std::string& labels) {
    const std::string formula = "y[r] = cross_entropy(x[r,depth], " + labels + ")";
    return test::verdict(test::defined(formula, R"("x": [[0, 0]], "t": [1])"), "[42]");
  };
  EXPECT_EQ(verdict("one_hot(t[r], depth=2)"), "error[value]");
  EXPECT_EQ(verdict("3 * one_hot(t[r], depth=2)"), "pass");
}

TEST(formula, exact_products_keep_a_sum_exact) {
  const Allowed y =
      expected("y[] = sum(a[n] * b[n])", R"("inputs": {"a": [3, 5, 7], "b": [2, -4, 9]})")
          .outputs[0]
          .floats[0];
  EXPECT_EQ(y.low, 49);
  EXPECT_EQ(y.high, 49);
}

TEST(formula, a_quotient_inside_a_divisor_rounds) {
  const Allowed y = expected("y[n] = x[n] / (m[n] / 7)", R"("inputs": {"x": [1], "m": [1]})")
                        .outputs[0]
                        .floats[0];
  const float as_written = 1 / (1.0F / 7);
  EXPECT_NE(as_written, 7);
  EXPECT_TRUE(y.low <= as_written && 7 <= y.high);
  EXPECT_LT(y.high - y.low, 1e-5);
}

TEST(formula, a_sum_may_start_from_its_bias) {
  const Allowed y = expected("y[] = sum(x[n]) + b[]", R"("inputs": {"x": [1024, -1024], "b": 0.1})")
                        .outputs[0]
                        .floats[0];
  const float from_bias = 0.1F + 1024 - 1024;
  EXPECT_TRUE(y.low <= from_bias && from_bias <= y.high);
  EXPECT_LT(y.high - y.low, 1e-3);
}

TEST(formula, a_running_sum_may_start_from_its_bias_or_scale_its_terms) {
  const Allowed biased =
      expected("y[n] = cumsum(x[n]) + b[]", R"("inputs": {"x": [1024, -1024], "b": 0.1})")
          .outputs[0]
          .floats[1];
  const float from_bias = 0.1F + 1024 - 1024;
  EXPECT_TRUE(biased.low <= from_bias && from_bias <= biased.high);
  EXPECT_LT(biased.high - biased.low, 1e-3);

  const Allowed scaled =
      expected("y[n] = cumsum(x[n]) * s[]", R"("inputs": {"x": [1025, -1024], "s": 0.1})")
          .outputs[0]
          .floats[1];
  const float first = 1025 * 0.1F, by_terms = first - 1024 * 0.1F;
  EXPECT_TRUE(scaled.low <= by_terms && by_terms <= scaled.high);
  EXPECT_LT(scaled.high - scaled.low, 1e-3);
}

TEST(formula, each_use_of_a_convention_has_its_own_answer) {
  const Op& op = define_op("y[r] = max(x[r,c]) + max(z[r,c])");
  ASSERT_EQ(op.conventions.size(), 2);
  EXPECT_EQ(op.conventions[1].name, "max.nan.2");
}

TEST(formula, a_batch_dimension_is_one_that_no_op_mixes) {
  EXPECT_EQ(define_op("y[r,c] = softmax(x[r,c]) * g[c]").batch_dim, "r");
  EXPECT_EQ(define_op("y[m,n] = a[m,k] @ b[k,n]").batch_dim, "m");
  EXPECT_EQ(define_op("y[r,c] = softmax(x[r,c], axis=r)").batch_dim, "");
  EXPECT_EQ(define_op("y[r,c] = x[r,c] / r").batch_dim, "");
}

TEST(formula, mistakes_name_their_column_and_remedy) {
  EXPECT_THAT(complaint("y[r] = x[r,c]"),
              HasSubstr("column 1: the right side also has the axis c"));
  EXPECT_THAT(complaint("y[r,c] = rms_norm(x[r,c], g[r])"), HasSubstr("column 27: rms_norm's"));
  EXPECT_THAT(complaint("y[n] = (x[n] + 1 # more"), HasSubstr("column 17: expected )"));
  EXPECT_THAT(complaint("t = x[n]; y[n] = z[n]"), HasSubstr("column 1: nothing uses this"));
  EXPECT_THAT(complaint("y[r,c] = x[r,64]"), HasSubstr("--require"));
}

TEST(formula, a_factor_taken_out_of_opposite_infinities_is_a_warning) {
  const auto verdict = [](const std::string& formula, const std::string& inputs, const char* y) {
    return test::verdict(test::defined(formula, inputs), y);
  };
  const char* polynomial = "y[n] = 3 * x[n]**2 + 4 * x**3";
  EXPECT_EQ(verdict(polynomial, R"("x": [-inf])", "[nan]"), "pass");
  EXPECT_EQ(verdict(polynomial, R"("x": [-inf])", "[-inf]"), "warning[limit]");
  EXPECT_EQ(verdict(polynomial, R"("x": [nan])", "[-inf]"), "error[nonfinite]");
  EXPECT_EQ(verdict("y[n] = 3 * a[n] + 4 * b[n]", R"("a": [inf], "b": [-inf])", "[-inf]"),
            "error[nonfinite]");
}

TEST(formula, limits_are_refused_at_once) {
  std::string inputs = "y[n] = x[n]", steps = "t0 = x[n]", relus = "y[n] = x[n]";
  for (int i = 0; i < 16; ++i) inputs += " + x" + std::to_string(i) + "[n]";
  for (int i = 0; i < 300; ++i) {
    steps += "; t" + std::to_string(i + 1) + " = t" + std::to_string(i) + "**2";
  }
  for (int i = 0; i < 9; ++i) relus += " + max(x)";
  EXPECT_THAT(complaint(inputs), HasSubstr("at most 16 inputs"));
  EXPECT_THAT(complaint(steps), HasSubstr("at most 256 steps"));
  EXPECT_THAT(complaint(relus), HasSubstr("more than 256 ways"));
  EXPECT_THAT(complaint("y = x[a,b,c,d,e,f,g,h,i]"), HasSubstr("at most 8 axes"));
  EXPECT_THAT(complaint("y = " + std::string(1000, '(')), HasSubstr("levels deep"));
  EXPECT_THAT(complaint(std::string(100000, ' ')), HasSubstr("longer than"));
}

TEST(formula, a_binary_case_holds_its_formula) {
  const Op& op = define_op("y[n] = x[n] * 1234");
  const std::string bytes = case_bytes({{blank_case(op, DType::f32, {1})}});
  EXPECT_TRUE(bytes.ends_with(op.definition));
  EXPECT_EQ(parse_case(bytes).last().op, op.name);
  EXPECT_FALSE(decode_case(bytes.substr(0, bytes.size() - 1)));
}

// Whether the oracle ran.
bool expect_nested(const Op& op, DType dtype, Rng& rng) {
  Space space(op, dtype);
  space.max_elements = 40;
  space.gradients = op.has_gradient(dtype);
  const Case c = random_case(space, rng);
  if (!space.admits(c) || validity_of(op, c, space.choices).demand >= Demand::refuse) return false;
  const auto bounds = [&](Enclosure enclosure) {
    return expect(op, c, {.storage = op.arithmetic_dtype(dtype)}, space.choices, enclosure,
                  !c.output_grads.empty());
  };
  const Expectation exact = bounds(Enclosure::exact);
  EXPECT_EQ(first_outside(bounds(Enclosure::inner), exact), "") << case_text({{c}});
  EXPECT_EQ(first_outside(exact, bounds(Enclosure::outer)), "") << case_text({{c}});
  return true;
}

TEST(formula, the_screens_nest_around_mpfr) {
  Rng rng(1);
  for (const char* formula : kFormulas) {
    int ran = 0;
    for (int round = 0; round < 60; ++round) {
      ran += int{expect_nested(define_op(formula), float_dtypes()[round % 4], rng)};
    }
    EXPECT_GT(ran, 10) << formula;
  }
}

TEST(formula, a_garbled_one_is_refused_or_can_be_run) {
  Rng rng(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = kFormulas[rng.below(std::size(kFormulas))];
    const std::string donor = kFormulas[rng.below(std::size(kFormulas))];
    const int64_t at = rng.below(std::ssize(text)), cut = rng.below(4);
    const int64_t from = rng.below(std::ssize(donor));
    text.replace(at, cut, donor.substr(from, rng.below(4)));
    if (!complaint(text).starts_with("none")) continue;
    const Op& op = define_op(text);
    const Space space(op, DType::f32);
    const Case c = blank_case(op, DType::f32, space.fitted(space.uniform_sizes(2)));
    if (!space.admits(c) || validity_of(op, c, space.choices).demand >= Demand::refuse) continue;
    const Expectation all = expect(op, c, {}, space.choices, Enclosure::inner, false);
    EXPECT_EQ(all.outputs[0].shape, output_shapes(op, c)[0]) << text;
    ++accepted;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace kerf
