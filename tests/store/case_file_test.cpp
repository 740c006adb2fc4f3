#include "store/case_file.h"

#include <gmock/gmock.h>

#include "generate/random_case.h"
#include "signature/reshaping.h"
#include "signature/structure.h"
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

TEST(case_file, keeps_every_16_bit_pattern_and_wider_nan_payloads) {
  for (const DType dtype : numeric_dtypes()) {
    const bool narrow = size_of(dtype) == 2;
    Tensor x(dtype, {1, narrow ? 1 << 16 : 1 << 12});
    for (int64_t i = 0; i < x.size(); ++i) {
      const auto count = static_cast<uint64_t>(i);
      // Wider floats get every sign and exponent, and a last bit that is set or not.
      x.set_bits(i, size_of(dtype) <= 2 ? count : count << (8 * size_of(dtype) - 12) | count % 2);
    }
    const Case c{"sum", dtype, {x, Tensor(DType::i64, {}, {-1})}};
    EXPECT_TRUE(parse_case(case_text({{c}})).last() == c) << name_of(dtype);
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
           "\xef\xbb\xbf{\"op\": \"softmax\",\r\n\"inputs\": {\"x\": [0.5, -inf, -0]}}\r\n",
           R"({"inputs": {"x": {"shape": [1, 3], "data": [0x1p-1, -inf, -0e0]}}, "op": "softmax"})",
       }) {
    EXPECT_EQ(in_plain_form(find_op("softmax"), parse_case(text).last()), expected) << text;
  }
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
      {std::string(5000, '['), "nests deeper"},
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

}  // namespace
}  // namespace kerf::test
