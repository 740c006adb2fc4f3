#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

using enum DType;

std::string cast(DType from, const std::string& x, DType to, const std::string& y,
                 const std::string& settings = "") {
  const Case c = typed("cast", fmt::format(R"("x": {}, "to": "{}")", x, name_of(to)), from);
  return verdict(c, Outcome{.outputs = {tensor(y, to)}}, settings);
}

std::string in_blocks(const std::string& op, DType from, const std::string& inputs, DType to,
                      const std::string& y, const std::string& settings = "") {
  const Case c = typed(op, fmt::format(R"({}, "to": "{}")", inputs, name_of(to)), from);
  return verdict(c, Outcome{.outputs = {tensor(y, to)}}, settings);
}

std::string quantize(const std::string& x, double scale, int zero_point, const std::string& y,
                     const std::string& settings = "") {
  const std::string inputs =
      fmt::format(R"("x": [{}], "scale": [[{}]], "zero_point": [[{}]])", x, scale, zero_point);
  return in_blocks("quantize", f32, inputs, i8, "[" + y + "]", settings);
}

TEST(conversion, a_float_is_the_nearest_with_ties_to_even_unless_it_is_declared_to_truncate) {
  EXPECT_EQ(cast(f32, "[257, 259]", bf16, "[256, 260]"), "pass");
  EXPECT_EQ(cast(f32, "[257]", bf16, "[258]"), "error[value]");
  EXPECT_EQ(cast(f32, "[259.5]", bf16, "[258]"), "error[value]");
  EXPECT_EQ(cast(f32, "[259.5, -259.5]", bf16, "[258, -258]", "cast.rounding=truncate"), "pass");
}

TEST(conversion, rounding_through_f32_passes_unless_half_an_ulp_is_claimed) {
  EXPECT_EQ(cast(f64, "[257.000000001]", bf16, "[258]"), "pass");
  EXPECT_EQ(cast(f64, "[257.000000001]", bf16, "[256]"), "pass");
  EXPECT_EQ(cast(f64, "[257.000000001]", bf16, "[256]", "ulps=0.5"), "error[value]");
  EXPECT_EQ(cast(f64, "[257.001]", bf16, "[256]"), "error[value]");
}

TEST(conversion, integers_truncate_and_wrap_and_nan_is_true) {
  EXPECT_EQ(cast(f32, "[-1.9, 127.9]", i8, "[-1, 127]"), "pass");
  EXPECT_EQ(cast(f32, "[1.9]", i8, "[2]"), "error[value]");
  EXPECT_EQ(cast(i32, "[300, -1]", u8, "[44, 255]"), "pass");
  EXPECT_EQ(cast(i32, "[300]", u8, "[255]"), "error[value]");
  EXPECT_EQ(cast(f32, "[nan, 0.25, -0.0]", boolean, "[1, 1, 0]"), "pass");
  EXPECT_EQ(cast(i32, "[256]", boolean, "[0]"), "error[value]");
}

TEST(conversion, a_float_out_of_an_integers_range_is_anything_until_pinned) {
  EXPECT_EQ(cast(f32, "[nan, 128, 3]", i8, "[5, 6, 3]"), "pass");
  EXPECT_EQ(cast(f32, "[nan, 128, 3]", i8, "[5, 6, 4]"), "error[value]");
  const std::string pin = "cast.out_of_range=saturate";
  EXPECT_EQ(cast(f32, "[nan, 128, -inf]", i8, "[0, 127, -128]", pin), "pass");
  EXPECT_EQ(cast(f32, "[128]", i8, "[-128]", pin), "error[value]");
}

TEST(conversion, an_8_bit_float_saturates_or_does_not_but_never_both) {
  EXPECT_EQ(cast(f32, "[464, 465]", f8e4m3, "[448, nan]"), "pass");
  EXPECT_EQ(cast(f32, "[465, -1e9]", f8e4m3, "[448, -448]"), "pass");
  EXPECT_EQ(cast(f32, "[464]", f8e4m3, "[nan]"), "error[nonfinite]");
  EXPECT_EQ(cast(f32, "[500, 600]", f8e4m3, "[448, nan]"), "error[consistency]");
  EXPECT_EQ(cast(f32, "[61440]", f8e5m2, "[inf]"), "pass");
  EXPECT_EQ(cast(f32, "[61440]", f8e5m2, "[inf]", "cast.fp8_overflow=saturate"),
            "error[nonfinite]");
}

TEST(conversion, an_exact_tie_follows_one_convention_and_an_inexact_one_goes_either_way) {
  EXPECT_EQ(quantize("[1, 3, -1]", 2, 0, "[0, 2, 0]"), "pass");
  EXPECT_EQ(quantize("[1, 3, -1]", 2, 0, "[1, 2, -1]"), "pass");
  EXPECT_EQ(quantize("[1]", 2, 0, "[1]", "quantize.ties=even"), "error[value]");
  EXPECT_EQ(quantize("[3]", 2, 0, "[1]"), "error[value]");
  EXPECT_EQ(quantize("[4.5]", 3, 0, "[1]", "quantize.ties=even"), "pass");
}

TEST(conversion, quantize_saturates_after_adding_the_zero_point) {
  EXPECT_EQ(quantize("[200, inf, -1e30]", 1, -128, "[72, 127, -128]"), "pass");
  EXPECT_EQ(quantize("[1e30]", 1, 0, "[-128]"), "error[value]");
  EXPECT_EQ(quantize("[-200]", 1, 0, "[-127]"), "pass");
  EXPECT_EQ(quantize("[-200]", 1, 0, "[-127]", "quantize.range=full"), "error[value]");
}

TEST(conversion, a_partial_block_has_a_scale_of_its_own) {
  const std::string inputs = R"("x": [[1, 2, 3], [4, 5, 6]], "scale": [[1, 2], [3, 4]],
      "zero_point": [[0, 0], [0, 1]], "block_rows": 1, "block_cols": 2)";
  EXPECT_EQ(in_blocks("dequantize", u8, inputs, f16, "[[1, 2, 6], [12, 15, 20]]"), "pass");
  EXPECT_EQ(in_blocks("dequantize", u8, inputs, f16, "[[1, 2, 3], [12, 15, 20]]"), "error[value]");
}

}  // namespace
}  // namespace kerf::test
