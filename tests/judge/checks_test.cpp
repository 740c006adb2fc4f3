#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(checks, metadata_is_judged_before_values) {
  const Case c = typed("sum", R"("x": [[1, 2]])");
  EXPECT_EQ(verdict(c, "[3]"), "pass");
  EXPECT_EQ(verdict(c, "3"), "error[shape]");
  EXPECT_EQ(verdict(c, Outcome{.outputs = {tensor("[3]", DType::f64)}}), "error[dtype]");
}

TEST(checks, an_unspecified_input_still_may_not_hang_or_stray) {
  const Case c = typed("random_uniform", R"("n": 1, "low": 2, "high": 1)");
  EXPECT_EQ(verdict(c, "[nan]"), "pass");
  EXPECT_EQ(verdict(c, Outcome{.status = Status::hung}), "error[hang]");
  EXPECT_EQ(verdict(c, Outcome{.status = Status::stray_access}), "error[memory]");
}

TEST(checks, an_output_that_keeps_both_poisons_is_unwritten) {
  const auto idle = [](const Case& c, CallOptions options) {
    Tensor y(c.dtype, {1});
    y.set_bits(0, poison_bits(c.dtype, options.poison));
    return Outcome{.outputs = {y}};
  };
  // A NaN is right here, and the first poison is one.
  EXPECT_EQ(verdict(typed("log", R"("x": [-1])"), idle), "error[unwritten]");
}

TEST(checks, poison_in_a_result_may_come_from_a_gap_in_an_input) {
  const auto says = [](Layout layout) {
    Case c = typed("sum", R"("x": [[1, 2]])");
    c.layouts = {layout, Layout::contiguous};
    FakeCaller caller([](const Case& given, CallOptions options) {
      Tensor y(given.dtype, {1});
      y.set_bits(0, poison_bits(given.dtype, options.poison));
      return Outcome{.outputs = {y}};
    });
    return judge(kernel_for(c), c, caller, Scrutiny::screen).verdict.value().message;
  };
  EXPECT_EQ(says(Layout::stepped), "y[0] is never written, or comes from a gap in an input");
  EXPECT_EQ(says(Layout::transposed), "y[0] is never written");
}

TEST(checks, a_right_answer_that_equals_the_poison_passes) {
  Case c = typed("max", R"("x": [[0]])", DType::u8);
  c.operands[0].set_bits(0, poison_bits(DType::u8, 0));
  EXPECT_EQ(verdict(c, "[" + element_text(c.operands[0], 0) + "]"), "pass");
}

TEST(checks, a_row_that_is_right_alone_makes_a_batch_error) {
  const auto summing = [](double carried, double bias) {
    return [=](const Case& c, CallOptions) {
      const Tensor& x = c.operands[0];
      Tensor y(c.dtype, {x.size()});
      for (int64_t i = 0; i < x.size(); ++i) y.set_real(i, x.real(i) + bias + carried * i);
      return Outcome{.outputs = {y}};
    };
  };
  const Case c = typed("sum", R"("x": [[1], [2]])");
  EXPECT_EQ(verdict(c, summing(1, 0)), "error[batch]");
  EXPECT_EQ(verdict(c, summing(0, 1)), "error[value]");
}

TEST(checks, a_call_that_passes_by_luck_blames_neither_batch_nor_layout) {
  const Case rows = typed("sum", R"("x": [[1], [2]])");
  Case strided = typed("sum", R"("x": [[1]])");
  strided.layouts = {Layout::transposed, Layout::contiguous};
  for (const Case& c : {rows, strided}) {
    for (const int period : {2, 3, 100}) {
      int calls = 0;
      FakeCaller caller([&](const Case& asked, CallOptions) {
        const Tensor& x = asked.operands[0];
        Tensor y(asked.dtype, {x.size()});
        for (int64_t i = 0; i < x.size(); ++i) y.set_real(i, x.real(i));
        if (calls++ % period == 0) y.set_real(0, 9);
        return Outcome{.outputs = {y}};
      });
      EXPECT_EQ(label(judge(kernel_for(c), c, caller, Scrutiny::exact)), "error[value]") << period;
    }
  }
}

TEST(checks, a_blind_bound_is_not_counted_as_judged) {
  const Case c = typed("sum", R"("x": [[1e30, 1, -1e30], [1, 2, 3]])");
  FakeCaller caller(
      [](const Case&, CallOptions) { return Outcome{.outputs = {tensor("[0, 6]")}}; });
  const Judgement judgement = judge(kernel_for(c), c, caller, Scrutiny::screen);
  EXPECT_EQ(label(judgement), "pass");
  EXPECT_EQ(judgement.elements, 2);
  EXPECT_EQ(judgement.sharp_elements, 1);
}

}  // namespace
}  // namespace kerf::test
