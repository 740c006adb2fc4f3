// The loops that run on packs give what they give one element at a time.
#include <gtest/gtest.h>

#include "generate/random_case.h"
#include "judge/lax_models.h"
#include "signature/structure.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

template <class Action>
auto without_vectors(Action action) {
  const bool before = std::exchange(use_vectors, false);
  auto result = action();
  use_vectors = before;
  return result;
}

std::vector<OpInDType> ops_in_f32_and_bf16() {
  std::vector<OpInDType> chosen = every_op_in_every_dtype();
  std::erase_if(chosen,
                [](const OpInDType& x) { return x.dtype != DType::f32 && x.dtype != DType::bf16; });
  return chosen;
}

class packs : public testing::TestWithParam<OpInDType> {};

// Sums in another order and another exp may move an end, but by less than the screens' margin.
TEST_P(packs, keep_each_screen_on_its_side_of_the_plain_other) {
  const Space space = GetParam().space(400);
  const Model model{.storage = space.dtype};
  const std::vector<LaxModel> laxer = lax_models(space.op, model);
  Rng rng(1);
  int compared = 0;
  for (int i = 0; i < 600 && compared < 40; ++i) {
    const Case c = random_case(space, rng);
    if (!has_answer(space, c) || footprint(space.op, sizes_of(space.op, c)) < 12) continue;
    const Model& drawn = laxer.empty() || rng.one_in(2) ? model : rng.pick(laxer).model;
    const auto screen = [&](Enclosure enclosure) {
      return expect(space.op, c, drawn, space.choices, enclosure, !c.output_grads.empty());
    };
    ASSERT_EQ(first_outside(screen(Enclosure::inner),
                            without_vectors([&] { return screen(Enclosure::outer); })),
              "")
        << shown(c);
    ASSERT_EQ(first_outside(without_vectors([&] { return screen(Enclosure::inner); }),
                            screen(Enclosure::outer)),
              "")
        << shown(c);
    ++compared;
  }
  EXPECT_GT(compared, 0);
}

INSTANTIATE_TEST_SUITE_P(op, packs, testing::ValuesIn(ops_in_f32_and_bf16()),
                         [](const auto& tested) { return tested.param.name(); });

TEST(packed_judging, sees_a_wrong_element_at_every_place_and_measures_alike) {
  constexpr int64_t kLength = 43;
  Case c = typed("neg", R"("x": [1])");
  c.operands[0] = Tensor(DType::f32, {kLength});
  for (int64_t i = 0; i < kLength; ++i)
    c.operands[0].set_real(i, i == 21 ? kNaN : 0.37 * static_cast<double>(i - 9));
  for (int64_t wrong = -1; wrong < kLength; ++wrong) {
    FakeCaller caller([&](const Case& sent, CallOptions) {
      Tensor y = sent.operands[0];
      for (int64_t i = 0; i < y.size(); ++i) y.set_real(i, i == wrong ? 100 : -y.real(i));
      return Outcome{.outputs = {y}};
    });
    const auto judged = [&] { return judge(kernel_for(c), c, caller, Scrutiny::screen); };
    const Judgement packed = judged(), plain = without_vectors(judged);
    EXPECT_EQ(packed.is_error(), wrong >= 0) << wrong;
    EXPECT_EQ(
        std::tie(packed.elements, packed.sharp_elements, packed.worst_ratio, packed.worst_element),
        std::tie(plain.elements, plain.sharp_elements, plain.worst_ratio, plain.worst_element))
        << wrong;
  }
}

}  // namespace
}  // namespace kerf::test
