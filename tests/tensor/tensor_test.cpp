#include <gmock/gmock.h>

#include "support/judging.h"
#include "tensor/value_class.h"
#include "tensor/wire.h"

namespace kerf::test {
namespace {

TEST(tensor, integers_saturate_when_set_from_reals) {
  EXPECT_EQ(Tensor(DType::i8, {4}, {300, -kInfinity, kNaN, 2.6}),
            tensor("[127, -128, 0, 3]", DType::i8));
  EXPECT_EQ(Tensor(DType::i64, {}, {0x1p63}).integer(0), INT64_MAX);
}

TEST(tensor, take_picks_slices_in_the_order_given) {
  const int64_t positions[] = {2, 0};
  EXPECT_EQ(tensor("[[1, 2, 3], [4, 5, 6]]").take(1, positions), tensor("[[3, 1], [6, 4]]"));
}

TEST(tensor, a_shape_whose_product_overflows_is_beyond_the_limits) {
  EXPECT_TRUE(Shape({4096, 4096}).within_limits());
  EXPECT_FALSE(Shape({4096, 4097}).within_limits());
  EXPECT_FALSE(Shape({int64_t{1} << 32U, int64_t{1} << 32U}).within_limits());
  EXPECT_FALSE(Shape({-1, -1}).within_limits());
}

TEST(tensor, text_is_nested_and_stays_short) {
  EXPECT_EQ(to_text(tensor(R"([[1, "-inf"], [0.1, -0.0]])")), "[[1, -inf], [0.1, -0]]");
  Tensor large(DType::f32, {300, 300});
  for (int64_t i = 0; i < large.size(); ++i) large.set_real(i, static_cast<double>(i));
  EXPECT_LT(to_text(large).size(), 4000);
}

// Finding ids are made of these names and limits, and of this hash.
TEST(finding_ids, keep_their_value_classes) {
  const auto classes = [](const char* json) {
    return names_of_classes(classify_elements(tensor(json)));
  };
  EXPECT_THAT(classes("[0, -0.0, 1, 0x1p-40, 0x1.fp39]"), testing::IsEmpty());
  EXPECT_THAT(classes("[0x1p40, 0x1p-41]"), testing::ElementsAre("huge", "tiny"));
  EXPECT_THAT(classes("[nan, inf, -inf, 1e-40]"),
              testing::ElementsAre("nan", "+inf", "-inf", "subnormal"));
}

TEST(finding_ids, keep_their_hash) { EXPECT_EQ(stable_hash("a"), 0xaf63dc4c8601ec8c); }

TEST(wire, every_truncation_of_a_case_is_an_error) {
  const Case c = with_upstream(typed("matmul", R"("a": [[1, 2]], "b": [[3], [4]])"), "[[1]]");
  const std::string bytes = to_wire(c);
  EXPECT_EQ(from_wire<Case>(bytes), c);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_NE(complaint_of([&] { from_wire<Case>(bytes.substr(0, size)); }), "no error") << size;
  }
}

}  // namespace
}  // namespace kerf::test
