#include "store/case_file.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "frontend/lookup.h"
#include "generate/random_case.h"
#include "numeric/number_text.h"
#include "signature/reshaping.h"
#include "signature/structure.h"
#include "store/npy.h"
#include "store/plain_pass.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(case_file, keeps_every_bit_of_random_cases_in_both_forms) {
  Rng rng(1);
  for (const OpInDType& kind : every_op_in_every_dtype()) {
    const Space space = kind.space(64);
    for (int i = 0; i < 20; ++i) {
      const SavedCase saved{.calls = {random_case(space, rng), random_case(space, rng)},
                            .target = "./lib \"é\".so",
                            .settings = {"subnormals=flush"}};
      for (const std::string& contents : {case_text(saved), case_bytes(saved)}) {
        const SavedCase read = parse_case(contents);
        ASSERT_TRUE(read.calls == saved.calls) << case_text(saved);
        ASSERT_EQ(read.target, saved.target);
        ASSERT_EQ(read.settings, saved.settings);
      }
    }
  }
}

// Every pattern of up to 16 bits. Wider dtypes get each sign and exponent with no other bit, with
// the last one, with all, and with random ones.
Tensor bit_patterns(DType dtype, Rng& rng) {
  const size_t bits = dtype == DType::boolean ? 1 : 8 * size_of(dtype);
  Tensor x(dtype, {int64_t{1} << (bits <= 16 ? bits : 14)});
  for (int64_t i = 0; i < x.size(); ++i) x.set_bits(i, i);
  for (int64_t i = 0; bits > 16 && i < x.size(); ++i) {
    const uint64_t low[] = {0, 1, UINT64_MAX, rng.next()}, top = i / 4;
    x.set_bits(i, top << (bits - 12) | low[i % 4] % (uint64_t{1} << (bits - 12)));
  }
  return x;
}

TEST(case_file, keeps_the_bits_of_every_dtype) {
  Rng rng(1);
  for (int code = 0; code < kNumDTypes; ++code) {
    const auto dtype = static_cast<DType>(code);
    const Case c{"cast", dtype, {bit_patterns(dtype, rng), Tensor(DType::i64, {})}};
    EXPECT_TRUE(parse_case(case_text({{c}})).last() == c) << name_of(dtype);
    EXPECT_TRUE(parse_case(case_bytes({{c}})).last() == c) << name_of(dtype);
  }
}

TEST(npy, keeps_the_bits_of_numpys_dtypes_and_the_values_of_the_others) {
  Rng rng(1);
  for (int code = 0; code < kNumDTypes; ++code) {
    const Tensor x = bit_patterns(static_cast<DType>(code), rng);
    const Tensor read = parse_npy(source_of(npy_bytes(x)), std::nullopt);
    const bool widened = x.dtype() == DType::bf16 || is_float8(x.dtype());
    ASSERT_TRUE(widened ? read.shape() == x.shape() : read == x) << name_of(x.dtype());
    for (int64_t i = 0; widened && i < x.size(); ++i)
      ASSERT_EQ(rounded_text(read.real(i), 17), rounded_text(x.real(i), 17));
  }
}

TEST(case_file, reads_the_ways_in_which_people_write_one_case) {
  const Case expected{
      "softmax",
      DType::f32,
      {Tensor(DType::f32, {1, 3}, {0.5, -kInfinity, -0.0}), Tensor(DType::i64, {}, {-1})}};
  for (const char* text : {
           R"({"op": "softmax", "inputs": {"x": [[0.5, "-inf", -0.0]]}})",
           R"({"op": "Softmax", "dtype": "float32", "inputs": {"x": [5e-1, -Infinity, -0]}})",
           R"({"op": "softmax", "inputs": {"x": [[["0.5", "-INF", "-0"]]]}})",
           R"({"op": "softmax", /* a note */ "inputs": {"x": [.5, -inf, -0.,],},})",
           "# a note\r{\"op\": \"SOFTMAX\", // another\r\"inputs\": {\"x\": [0X.8, -Inf, -0]}}",
           R"({"op": "softmax", "dtype": "torch.FLOAT32", "inputs": {"x": [+.5, -inf, -0x0p0]}})",
           "\xef\xbb\xbf{\"op\": \"softmax\",\r\n\"inputs\": {\"x\": [0.5, -inf, -0]}}\r\n",
           R"({"inputs": {"x": {"shape": [1, 3], "data": [0x1p-1, -inf, -0e0]}}, "op": "softmax"})",
       }) {
    EXPECT_EQ(in_plain_form(find_op("softmax"), parse_case(text).last()), expected) << text;
  }
}

TEST(case_file, holds_a_long_tensor_as_runs) {
  Case c{"exp", DType::f32, {Tensor(DType::f32, {1 << 20})}};
  c.operands[0].set_real(77, -0.0);
  c.operands[0].set_real(78, kNaN);
  const std::string text = case_text({{c}});
  EXPECT_LT(text.size(), 400);
  EXPECT_TRUE(parse_case(text).last() == c);
  EXPECT_EQ(typed("exp", R"("x": {"data": [1, {"repeat": 2, "value": "inf"}]})"),
            typed("exp", R"("x": [1, inf, inf])"));
}

TEST(case_file, reads_utf_16) {
  std::string bytes = "\xff\xfe";
  for (const char letter : std::string(R"({"op": "exp", "inputs": {"x": [2]}})")) {
    bytes += {letter, '\0'};
  }
  EXPECT_EQ(parse_case(bytes).last(), typed("exp", R"("x": [2])"));
}

TEST(case_file, a_malformed_one_names_the_cause_in_one_line) {
  const std::pair<std::string, const char*> malformed[] = {
      {"", "empty"},
      {"{\n\"op\": \"exp\"\n\"inputs\": {}}", "line 3"},
      {"[1]", "write an object"},
      {R"({"op": "exp", "inputs": {"x": {"data": [{"repeat": -1, "value": 0}]}}})", "bad run"},
      {R"({"op": "exp", "inputs": {"x": {"data": [{"repeat": 2}]}}})", "bad run"},
      {R"({"op": "exp", "inputs": {"x": {"data": [{"repeat": 16777216, "value": 0}, 1]}}})",
       "limit"},
      {R"({"op": "exp", "inputs": {"x": [1]}, "offsets": {"y": 64}})", "from 0 to 63"},
      {R"({"op": "exp", "inputs": {"x": [1]}, "offsets": {}, "guard": "after"})", "keep one"},
      {R"({"op": "exp", "inputs": {"x": [1]}, "threads": 65})", "from 1 to 64"},
      {std::string(5000, '['), "nests deeper"},
      {"//\r" + std::string(5000, '['), "nests deeper"},
      {"// only this", "empty"},
      {"{} /* and", "never ends"},
      {"{\n'op': 'exp'}", "line 2 has single quotes"},
      {"{“op”: “exp”}", "not ASCII"},
      {R"({"op": "exp", "inputs": {"x": [−1]}})", "not ASCII"},
      {std::string("{\0\"\0", 4), "save it as UTF-8"},
      {R"({"op": "exp", "inputs": {"x": [1]}})" + std::string(1, '\0') + "]", "NUL bytes"},
      {"\xff\xfe{", "cannot be read as UTF-16"},
      {R"({"inputs": {}})", R"(no "op")"},
      {R"({"op": 3})", "write a string"},
      {R"({"op": "sofmax"})", "did you mean 'softmax'?"},
      {R"({"op": "exp", "op": "log"})", "repeats the key"},
      {R"({"op": "exp", "input": {}})", "did you mean 'inputs'?"},
      {R"({"op": "exp", "format": 99})", "upgrade kerf"},
      {R"({"format": 1, "findings": []})", "this is a report"},
      {R"({"op": "exp", "inputs": {}})", R"(no "x")"},
      {R"({"op": "exp", "dtype": "i32", "inputs": {"x": [1]}})", "not defined for i32"},
      {R"({"op": "exp", "inputs": {"x": [1, null]}})", "x[1] is 'null'"},
      {R"({"op": "exp", "inputs": {"x": ["1,5"]}})", "x[0] is '1,5'"},
      {R"({"op": "exp", "inputs": {"x": ["nan:0x1"]}})", "x[0]"},
      {R"({"op": "exp", "dtype": "f16", "inputs": {"x": [1e5]}})", "f16 cannot hold it"},
      {R"({"op": "sum", "dtype": "i8", "inputs": {"x": [128]}})", "from -128 to 127"},
      {R"({"op": "sum", "dtype": "i32", "inputs": {"x": [1.5]}})", "whole number"},
      {R"({"op": "sum", "inputs": {"x": [[1, 2], [3]]}})", "ragged"},
      {R"({"op": "sum", "inputs": {"x": {"shape": [2, 2], "data": [1]}}})", "make them agree"},
      {R"({"op": "sum", "inputs": {"x": {"shape": [99999999, 0], "data": []}}})", "limit"},
      {R"({"op": "exp", "inputs": {"x": {"strides": [2], "data": [1, 2]}}})", "strides"},
      {R"({"op": "matmul", "inputs": {"a": [[1, 2]], "b": [[1]]}})", "b has shape [1, 1]"},
      {R"({"op": "exp", "inputs": {"x": [1]}, "output_grads": {"y": [1, 2]}})", "gradient of y"},
      {R"({"op": "exp", "inputs": {"x": [1]}, "settings": {"max.nan": "x"}})", "max.nan"},
      {R"({"op": "random_uniform", "attrs": {"n": -1}})", "n is -1"},
      {R"({"op": "sum", "inputs": {"x": [[1]]}, "attrs": {"axis": 2}})", "axis is 2"},
      {R"({"op": "add", "inputs": {"a": [1, 2], "b": [1, 2, 3]}})", "make them broadcast"},
      {R"({"op": "add", "inputs": {"a": {"shape": [9999, 0, 1], "data": []}, "b": {"shape": [0, 9999], "data": []}}})",
       "limit"},
      {R"({"op": "exp", "inputs": {"x": [1]}, "layouts": {"x": "transpose"}})",
       "did you mean 'transposed'?"},
      {"KERF\x09", "upgrade kerf"},
  };
  for (const auto& example : malformed) {
    const std::string message = complaint_of([&] { parse_case(example.first); });
    EXPECT_THAT(message, testing::HasSubstr(example.second)) << example.first.substr(0, 80);
    EXPECT_EQ(message.find('\n'), std::string::npos);
  }
}

TEST(case_file, a_damaged_one_is_an_error_or_a_case_that_fits) {
  const Case c = with_upstream(
      typed("scatter_div", R"("x": [[6], [8]], "indices": [1], "updates": [[2]])"), "[[1], [2]]");
  Rng rng(1);
  for (const std::string& intact : {case_text({{c}}), case_bytes({{c}})}) {
    for (int i = 0; i < 3000; ++i) {
      std::string damaged = intact;
      damaged[rng.next() % damaged.size()] = i % 2 == 0 ? rng.pick(intact) : static_cast<char>(i);
      SavedCase read;
      // Any exception but an Error fails the test.
      if (complaint_of([&] { read = parse_case(damaged); }) != "no error") continue;
      ASSERT_NO_THROW(check_structure(find_op(read.last().op), read.last()));
    }
  }
}

TEST(case_file, a_count_may_have_a_decimal_point_and_no_fraction) {
  const auto with_count = [](const std::string& count) {
    return fmt::format(
        R"({{"op": "neg", "inputs": {{"x": {{"data": [{{"repeat": {0}, "value": 1}}]}}}},
        "offsets": {{"x": {0}}}, "threads": {0}, "flaky": {{"failed": {0}, "of": 1e1}}}})",
        count);
  };
  const SavedCase saved = parse_case(with_count("3.0"));
  EXPECT_EQ(saved.last().operands[0].size(), 3);
  EXPECT_EQ(saved.last().offset(0), 3);
  EXPECT_EQ(saved.last().threads, 3);
  EXPECT_EQ(std::pair(saved.flaky.failed, saved.flaky.of), std::pair(uint64_t{3}, uint64_t{10}));
  for (const char* count : {"2.5", "-3.0", "1e30"})
    EXPECT_THAT(complaint_of([&] { parse_case(with_count(count)); }), testing::HasSubstr("run"));
  const PlainPass pass =
      parse_plain_pass(parse_json(R"({"values": " mixed", "sizes": {"n": 64.0}})"));
  EXPECT_EQ(pass.text(), "mixed numbers with n = 64");
}

TEST(case_file, white_space_may_stand_around_a_variant) {
  const SavedCase saved =
      parse_case(R"({"define": " with(x:f16) sum\n", "inputs": {"x": [[1, 2]]}})");
  EXPECT_EQ(saved.last().operands[0].dtype(), DType::f16);
}

// A traced case of y[n] = f(x[n]). Step 0 is x, and step 1 the result.
SavedCase with_last_step(const std::string& step) {
  return parse_case(R"({"inputs": {"x": [1, 0, 2]},
      "reference": {"reference": "last_step", "dims": [{"name": "n"}],
                    "inputs": [{"name": "x", "dims": ["n"]}],
                    "outputs": [{"name": "y", "dims": ["n"]}]},
      "graph": {"results": [{"step": 1, "shape": [3]}],
                "steps": [{"op": "input", "index": 0, "dtype": "f32"}, )" +
                    step + "]}}");
}

TEST(saved_graph, a_result_of_one_element_stands_for_all) {
  const Case c = with_last_step(R"({"op": "number", "dtype": "f32", "value": 4})").last();
  EXPECT_EQ(verdict(c, "[4, 4, 4]"), "pass");
  EXPECT_EQ(verdict(c, "[4, 4, 0]"), "error[value]");
}

TEST(saved_graph, a_mistyped_key_is_refused) {
  EXPECT_EQ(complaint_of([] { with_last_step(R"({"op": "number", "dtype": "f32", "valeu": 4})"); }),
            "graph: unknown key 'valeu'; did you mean 'value'?");
  EXPECT_THAT(complaint_of([] {
                parse_case(R"({"inputs": {"x": [1]}, "reference": {"dims": [{"name": "n"}],
                    "inputs": [{"name": "x", "dims": ["n"], "gradeint": true}],
                    "outputs": [{"name": "y", "dims": ["n"]}]}})");
              }),
              testing::HasSubstr("unknown key 'gradeint'; did you mean 'gradient'?"));
}

TEST(saved_graph, a_step_that_would_lead_outside_a_tensor_is_refused) {
  const auto complaint = [](const char* step) {
    return complaint_of([&] { with_last_step(step); });
  };
  for (const char* step : {R"({"op": "table", "dtype": "f32", "values": [1, 2, 3, 4]})",
                           R"({"op": "table", "dtype": "f32", "values": [1, 2]})"})
    EXPECT_EQ(complaint(step), "graph: a result does not have its shape's size");
  EXPECT_EQ(
      complaint(R"({"op": "pick", "dtype": "f32", "in": [0, 0], "shape": [1, 3, 1], "count": 3})"),
      "graph: an index is no integer");
}

}  // namespace
}  // namespace kerf::test
