// A glance restates an oracle's bound, so these hold the two together.
#include "judge/glance.h"

#include <gtest/gtest.h>

#include "frontend/lookup.h"
#include "generate/edge_walk.h"
#include "generate/random_case.h"
#include "generate/value_mutation.h"
#include "judge/comparison.h"
#include "numeric/lanes.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

constexpr int kGlancedCases = 1500;

class glance : public testing::TestWithParam<OpInDType> {
 protected:
  // Calls test(case, what the oracle expects, the ideal result rounded).
  template <class Test>
  void for_each_case(Test test) {
    Space space = GetParam().space(600);
    space.gradients = false;
    const EdgeWalk walk(space);
    for (int i = 0; i < kGlancedCases; ++i) {
      const Case c = i % 2 == 0 ? random_case(space, rng_) : walk.at(rng_.below(walk.size()));
      if (!has_answer(space, c) || c.operands[0].size() == 0) continue;
      const ExpectedTensor expected =
          expect(space.op, c, kernel_.model, space.choices, Enclosure::inner, false).outputs[0];
      Tensor y(expected.dtype, expected.shape);
      for (int64_t k = 0; k < y.size(); ++k) y.set_real(k, expected.floats[k].ideal);
      if (y.size() > 0) test(c, expected, y);
    }
  }

  Glance glance_of(const Case& c, const Tensor& y, bool excuses_overflow = false) {
    const Outcome outcome{.outputs = {y}};
    return glance_at({kernel_, c, outcome, caller_}, kernel_.choices.front(), excuses_overflow);
  }

  bool oracle_admits(const Case& c, const Tensor& y, bool overflow) {
    const Outcome outcome{.outputs = {y}};
    Model model = kernel_.model;
    model.overflow = overflow;
    return Comparison({kernel_, c, outcome, caller_}, Pass::forward, {&kernel_.choices.front()},
                      model, Enclosure::inner)
        .misses()
        .empty();
  }

  // Wrong answers for one element, the nearest first.
  static std::vector<double> beyond(const Allowed& allowed, const FloatFormat& format) {
    return {format.below(allowed.low),
            format.above(allowed.high),
            kNaN,
            kInfinity,
            -kInfinity,
            0,
            -allowed.ideal,
            1};
  }

  const Kernel kernel_ = kernel_for({GetParam().op->name, GetParam().dtype});
  FakeCaller caller_{[](const Case&, CallOptions) { return refusal(); }};
  Rng rng_{1};
};

std::vector<OpInDType> glanced_kernels() {
  std::vector<OpInDType> all;
  for (const char* op : {"softmax", "sum", "layer_norm", "matmul"}) {
    for (const DType dtype : {DType::f16, DType::bf16, DType::f32})
      all.push_back({&find_op(op), dtype});
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(, glance, testing::ValuesIn(glanced_kernels()),
                         [](const auto& kernel) { return kernel.param.name(); });

TEST_P(glance, clears_nothing_that_the_oracle_fails) {
  int refused = 0;
  for_each_case([&](const Case& c, const ExpectedTensor& expected, const Tensor& ideal) {
    const int64_t i = rng_.below(ideal.size());
    for (const double value : beyond(expected.floats[i], format_of(ideal.dtype()))) {
      Tensor y = ideal;
      y.set_real(i, value);
      const Glance seen = glance_of(c, y, true);
      refused += int{!seen.cleared};
      if (!seen.cleared || expected.admits(y, i)) continue;
      EXPECT_TRUE(seen.excused && oracle_admits(c, y, true))
          << "element " << i << " = " << value << " of " << shown(c);
    }
  });
  EXPECT_GT(refused, 3 * kGlancedCases);
}

TEST_P(glance, clears_most_right_results_and_measures_them_as_the_oracle_does) {
  double cases = 0, cleared = 0, glanced_shares = 0, true_shares = 0;
  for_each_case([&](const Case& c, const ExpectedTensor& expected, const Tensor& y) {
    ++cases;
    const Glance seen = glance_of(c, y);
    if (!seen.cleared) return;
    EXPECT_TRUE(oracle_admits(c, y, false)) << shown(c);
    ++cleared;
    const auto size = static_cast<double>(y.size());
    glanced_shares += static_cast<double>(seen.sharp_elements) / size;
    for (int64_t i = 0; i < y.size(); ++i) true_shares += expected.is_sharp(i) ? 1 / size : 0;
  });
  EXPECT_GT(cleared / cases, 0.85);
  EXPECT_NEAR(glanced_shares / cleared, true_shares / cleared, 0.01);
}

TEST_P(glance, is_the_same_with_and_without_avx2) {
  for_each_case([&](const Case& c, const ExpectedTensor&, Tensor y) {
    nudge(y, 0, 1, rng_);
    const Glance usual = glance_of(c, y);
    const bool had_avx2 = std::exchange(use_avx2, false);
    const Glance plain = glance_of(c, y);
    use_avx2 = had_avx2;
    EXPECT_EQ(std::tie(usual.cleared, usual.sharp_elements, usual.worst_ratio),
              std::tie(plain.cleared, plain.sharp_elements, plain.worst_ratio));
  });
}

}  // namespace
}  // namespace kerf::test
