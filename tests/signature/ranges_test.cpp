#include "signature/ranges.h"

#include <gmock/gmock.h>

#include <set>

#include "frontend/lookup.h"
#include "generate/edge_walk.h"
#include "generate/mutation.h"
#include "generate/random_case.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;

std::string breach(const std::vector<std::string>& texts, const std::string& x,
                   bool finite = false) {
  const Case c = typed("sum", R"("x": )" + x);
  return Ranges(find_op(c.op), c.dtype, texts, finite).breach(c);
}

TEST(ranges, nan_is_outside_all_and_an_infinity_inside_an_open_end) {
  EXPECT_EQ(breach({"0.."}, "[0, -0.0, inf]"), "");
  EXPECT_EQ(breach({"0.."}, "[1, -1e-45]"), "x[1] = -1e-45 is outside --range 0..");
  EXPECT_THAT(breach({".."}, "[nan]"), HasSubstr("nan is outside"));
  EXPECT_THAT(breach({"0..1e300"}, "[inf]"), HasSubstr("inf is outside"));
  EXPECT_THAT(breach({"0.."}, "[inf]", true), HasSubstr("inf is outside"));
  EXPECT_EQ(breach({}, "[-3.4028235e38]", true), "");
}

TEST(ranges, an_end_may_depend_on_sizes_and_a_name_wins) {
  EXPECT_EQ(breach({"x = -cols .. 1/size(cols)", "5..6"}, "[-2, 0.5]"), "");
  EXPECT_THAT(breach({"x=-cols..1/cols"}, "[0, 0, 0.5]"), HasSubstr("x[2] = 0.5"));
}

TEST(ranges, mistakes_name_their_remedy) {
  const auto complaint = [](const std::string& text, const char* op = "sum",
                            DType dtype = DType::f32) {
    return complaint_of([&] { Ranges(find_op(op), dtype, {text}); });
  };
  EXPECT_THAT(complaint("x=1"), HasSubstr("write it like x=-1..1"));
  EXPECT_THAT(complaint("2..1"), HasSubstr("the lower first"));
  EXPECT_THAT(complaint("nan..1"), HasSubstr("two numbers"));
  EXPECT_THAT(complaint("0..col"), HasSubstr("did you mean 'cols'"));
  EXPECT_THAT(complaint("cols=1..2"), HasSubstr("--require"));
  EXPECT_THAT(complaint("x=0.2..0.8", "sum", DType::i32), HasSubstr("no such value"));
  EXPECT_THAT(complaint("axis=0..1"), HasSubstr("--attr"));
}

TEST(ranges, every_generator_keeps_to_them_and_still_varies) {
  for (const auto& [text, low, high] : {std::tuple{"-1..1", -1.0, 1.0},
                                        {"1e9..4e9", 1e9, 4e9},
                                        {"0x1p-20..0x1p-10", 0x1p-20, 0x1p-10}}) {
    Space space = OpInDType{&find_op("layer_norm"), DType::f32}.space(200);
    space.ranges = Ranges(space.op, space.dtype, {text, "eps=0.001..0.5"});
    const EdgeWalk walk(space);
    Rng rng(1);
    std::set<double> values, epsilons;
    for (int round = 0; round < 600; ++round) {
      Case c = round % 2 == 0 ? random_case(space, rng) : walk.at(rng.next() % walk.size());
      if (round % 3 == 0) mutate(space, {}, c, rng);
      ASSERT_EQ(space.ranges.breach(c), "");
      for (int64_t i = 0; i < c.operands[0].size(); ++i) values.insert(c.operands[0].real(i));
      epsilons.insert(c.operands[space.op.find_operand("eps")].real(0));
    }
    EXPECT_EQ(*values.begin(), low);
    EXPECT_EQ(*values.rbegin(), high);
    EXPECT_GT(values.size(), 2000);
    EXPECT_GT(epsilons.size(), 50);
  }
}

}  // namespace
}  // namespace kerf::test
