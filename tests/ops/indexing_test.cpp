#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

Case scatter(const char* op, const std::string& x, const std::string& indices,
             const std::string& updates, DType dtype = DType::f32) {
  return typed(op, R"("x": )" + x + R"(, "indices": )" + indices + R"(, "updates": )" + updates,
               dtype);
}

Case segments(const char* op, const std::string& x, const std::string& ids, int count,
              DType dtype = DType::f32) {
  return typed(op,
               R"("x": )" + x + R"(, "segment_ids": )" + ids + R"(, "num_segments": )" +
                   std::to_string(count),
               dtype);
}

std::string scatter_gradients(const Case& c, const char* y, const char* dx, const char* dupdates) {
  return verdict(c,
                 Outcome{.outputs = {tensor(y)},
                         .input_grads = {tensor(dx), Tensor(DType::i64, {0}), tensor(dupdates)}});
}

TEST(scatter_max, may_leave_a_residue_in_the_gradient_of_an_x_that_lost) {
  Case c = scatter("scatter_max", "[[0]]", "[0, 0, 0]", "[[0], [0], [1]]");
  c.output_grads = {tensor("[[1]]")};
  const char* dupdates = "[[0], [0], [1]]";
  EXPECT_EQ(scatter_gradients(c, "[[1]]", "[[0]]", dupdates), "pass");
  EXPECT_EQ(scatter_gradients(c, "[[1]]", "[[-6e-8]]", dupdates), "warning[conditioning]");
  EXPECT_EQ(scatter_gradients(c, "[[1]]", "[[1e-5]]", dupdates), "error[gradient]");
}

TEST(gather, of_a_stray_index_gives_what_the_kernel_declares) {
  const std::string inputs = R"("x": [[6], [8]], "indices": [2])";
  const Case c = typed("gather", inputs);
  EXPECT_EQ(verdict(c, refusal()), "pass");
  EXPECT_EQ(verdict(c, "[[0]]"), "error[accepted]");
  EXPECT_EQ(verdict(c, "[[0]]", "indices.out_of_range=skip"), "pass");
  EXPECT_EQ(verdict(c, "[[8]]", "indices.out_of_range=clamp"), "pass");
  EXPECT_EQ(verdict(c, "[[nan]]", "indices.out_of_range=fill"), "pass");
  EXPECT_EQ(verdict(c, "[[0]]", "indices.out_of_range=fill"), "error[nonfinite]");
  EXPECT_EQ(verdict(typed("gather", inputs, DType::i8), "[[-128]]", "indices.out_of_range=fill"),
            "pass");
  EXPECT_EQ(verdict(typed("gather", inputs, DType::u8), "[[255]]", "indices.out_of_range=fill"),
            "pass");
}

TEST(gather, keeps_the_shape_of_its_indices) {
  const Case c = typed("gather", R"("x": [[6], [8]], "indices": [[1, 0], [1, 1]])");
  EXPECT_EQ(verdict(c, "[[[8], [6]], [[8], [8]]]"), "pass");
  EXPECT_EQ(verdict(c, "[[8], [6], [8], [8]]"), "error[shape]");
}

TEST(one_hot, of_a_stray_index_is_refused_or_all_off) {
  const Case c = typed("one_hot", R"("indices": [-1], "depth": 2, "on_value": 5, "off_value": 3)");
  EXPECT_EQ(verdict(c, refusal()), "pass");
  EXPECT_EQ(verdict(c, "[[3, 3]]"), "pass");
  EXPECT_EQ(verdict(c, "[[3, 5]]"), "error[value]");
  EXPECT_EQ(verdict(c, "[[3, 5]]", "indices.negative=wrap"), "pass");
}

TEST(scatter_update, lets_any_duplicate_win_and_nothing_between_them) {
  for (const DType dtype : {DType::f32, DType::bf16, DType::i32}) {
    const Case c = scatter("scatter_update", "[[2, 2]]", "[0, 0]", "[[1, 1], [4, 4]]", dtype);
    EXPECT_EQ(verdict(c, "[[1, 4]]"), "pass");
    EXPECT_EQ(verdict(c, "[[1, 3]]"), "error[value]");
    EXPECT_EQ(verdict(c, "[[2, 4]]"), "error[value]");
  }
  const Case with_nan = scatter("scatter_update", "[[2]]", "[0, 0]", "[[nan], [-0.0]]");
  EXPECT_EQ(verdict(with_nan, "[[nan]]"), "pass");
  EXPECT_EQ(verdict(with_nan, "[[0]]"), "pass");
  EXPECT_NE(verdict(with_nan, "[[2]]"), "pass");
}

TEST(scatter_add, may_round_after_each_update_but_segment_sum_is_warned) {
  const Case added = scatter("scatter_add", "[[256]]", "[0, 0]", "[[1], [1]]", DType::bf16);
  EXPECT_EQ(verdict(added, "[[258]]"), "pass");
  EXPECT_EQ(verdict(added, "[[256]]"), "pass");
  EXPECT_EQ(verdict(added, "[[252]]"), "error[value]");
  const Case summed = segments("segment_sum", "[[256], [1], [1]]", "[0, 0, 0]", 1, DType::bf16);
  EXPECT_EQ(verdict(summed, "[[256]]"), "warning[precision]");
}

TEST(scatter_sub, wraps_at_the_lowest_integer) {
  const Case c = scatter("scatter_sub", "[[1]]", "[0]", "[[-9223372036854775808]]", DType::i64);
  EXPECT_EQ(verdict(c, "[[-9223372036854775807]]"), "pass");
}

TEST(scatter_mul, may_overflow_only_where_some_order_does) {
  const Case far = scatter("scatter_mul", "[[1000]]", "[0, 0]", "[[0.125], [128]]", DType::f16);
  EXPECT_EQ(verdict(far, "[[16000]]"), "pass");
  EXPECT_EQ(verdict(far, "[[inf]]"), "pass");
  EXPECT_NE(verdict(far, "[[-inf]]"), "pass");
  const Case near = scatter("scatter_mul", "[[10]]", "[0, 0]", "[[0.125], [128]]", DType::f16);
  EXPECT_EQ(verdict(near, "[[inf]]"), "error[nonfinite]");
}

TEST(scatter_mul, keeps_a_product_whose_parts_leave_the_range_of_doubles) {
  std::string indices = "0", updates = "[0.5]";
  for (int i = 0; i < 24; ++i) {
    indices += ", 0";
    updates += i < 12 ? ", [0x1p100]" : ", [0x1p-100]";
  }
  EXPECT_EQ(
      verdict(scatter("scatter_mul", "[[3]]", "[" + indices + "]", "[" + updates + "]"), "[[1.5]]"),
      "pass");
}

TEST(scatter_mul, gives_a_zero_update_the_product_of_the_rest) {
  const Case c = with_upstream(scatter("scatter_mul", "[[3]]", "[0, 0]", "[[0], [5]]"), "[[2]]");
  EXPECT_EQ(scatter_gradients(c, "[[0]]", "[[0]]", "[[30], [0]]"), "pass");
  EXPECT_EQ(scatter_gradients(c, "[[0]]", "[[0]]", "[[0], [0]]"), "error[gradient]");
}

TEST(scatter_max, shares_a_gradient_only_among_ties) {
  const Case c = with_upstream(scatter("scatter_max", "[[3]]", "[0, 0]", "[[3], [1]]"), "[[2]]");
  EXPECT_EQ(scatter_gradients(c, "[[3]]", "[[1]]", "[[1], [0]]"), "pass");
  EXPECT_EQ(scatter_gradients(c, "[[3]]", "[[0]]", "[[2], [0]]"), "pass");
  EXPECT_EQ(scatter_gradients(c, "[[3]]", "[[0]]", "[[1], [1]]"), "error[gradient]");
}

TEST(segment_min, over_nan_is_never_a_third_value) {
  const Case c = segments("segment_min", "[[3], [nan], [7]]", "[0, 0, 0]", 1);
  EXPECT_EQ(verdict(c, "[[nan]]"), "pass");
  EXPECT_EQ(verdict(c, "[[3]]"), "pass");
  EXPECT_EQ(verdict(c, "[[7]]"), "error[value]");
}

TEST(segment_max, fills_every_empty_segment_in_one_way) {
  const Case c = segments("segment_max", "[[-5]]", "[1]", 3);
  for (const char* y :
       {"[[-inf], [-5], [-inf]]", "[[-3.4028235e38], [-5], [-3.4028235e38]]", "[[0], [-5], [0]]"})
    EXPECT_EQ(verdict(c, y), "pass");
  EXPECT_NE(verdict(c, "[[0], [-5], [-inf]]"), "pass");
  EXPECT_NE(verdict(c, "[[inf], [-5], [inf]]"), "pass");
  EXPECT_NE(verdict(c, "[[0], [-5], [0]]", "segment_max.empty=infinite"), "pass");
  EXPECT_EQ(verdict(segments("segment_min", "[[5]]", "[1]", 2, DType::i8), "[[127], [5]]"), "pass");
}

TEST(segment_mean, of_nothing_is_zero_or_nan) {
  const Case c = segments("segment_mean", "[[1], [2]]", "[0, 0]", 2);
  EXPECT_EQ(verdict(c, "[[1.5], [0]]"), "pass");
  EXPECT_EQ(verdict(c, "[[1.5], [nan]]"), "pass");
  EXPECT_EQ(verdict(c, "[[1.5], [nan]]", "segment_mean.empty=zero"), "error[nonfinite]");
}

TEST(segment_sum, asks_nothing_where_ids_are_wrongly_said_to_be_sorted) {
  const std::string inputs = R"("x": [[1], [2]], "segment_ids": [1, 0], "num_segments": 2)";
  EXPECT_EQ(verdict(typed("segment_sum", inputs), "[[1], [2]]"), "error[value]");
  EXPECT_EQ(verdict(typed("segment_sum", inputs + R"(, "sorted": 1)"), "[[1], [2]]"), "pass");
}

}  // namespace
}  // namespace kerf::test
