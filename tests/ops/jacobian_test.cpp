// A backward pass may be the plain product of the upstream gradient and the Jacobian.
#include <gtest/gtest.h>

#include "frontend/lookup.h"
#include "judge/expectation.h"
#include "support/judging.h"
#include "support/rows.h"

namespace kerf::test {
namespace {

// What an f32 kernel has of one row. gamma is 1, and beta 0.
struct Saved {
  Saved(const Case& c, const ExpectedTensor& results)
      : n(static_cast<float>(c.operands[0].size())) {
    float mean = 0, squares = 0;
    for (int64_t i = 0; i < c.operands[0].size(); ++i) {
      y.push_back(static_cast<float>(results.floats[i].ideal));
      support += y.back() > 0 ? 1 : 0;
      roots += std::sqrt(y.back());
      if (c.op == "layer_norm") mean += static_cast<float>(c.operands[0].real(i));
    }
    for (int64_t i = 0; i < c.operands[0].size(); ++i) {
      const float deviation = static_cast<float>(c.operands[0].real(i)) - mean / n;
      squares += deviation * deviation;
    }
    scale = 1 / std::sqrt(c.op == "l2_normalize" ? squares : squares / n + 1e-5F);
  }

  Row y;
  float n, support = 0, roots = 0, scale;
};

struct Jacobian {
  const char* op;
  // The slope of y[c] by x[j]. `same` is 1 if c is j, and otherwise 0.
  float (*entry)(const Saved& s, float yc, float yj, float same);
};

constexpr Jacobian kJacobians[] = {
    {"softmax", [](const Saved&, float yc, float yj, float same) { return yc * (same - yj); }},
    {"log_softmax", [](const Saved&, float, float yj, float same) { return same - std::exp(yj); }},
    {"sparsemax", [](const Saved& s, float yc, float yj,
                     float same) { return yc > 0 && yj > 0 ? same - 1 / s.support : 0; }},
    {"entmax15", [](const Saved& s, float yc, float yj,
                    float same) { return std::sqrt(yc) * (same - std::sqrt(yj) / s.roots); }},
    {"l2_normalize",
     [](const Saved& s, float yc, float yj, float same) { return s.scale * (same - yc * yj); }},
    {"rms_norm", [](const Saved& s, float yc, float yj,
                    float same) { return s.scale * (same - yc * yj / s.n); }},
    {"layer_norm", [](const Saved& s, float yc, float yj,
                      float same) { return s.scale * (same - 1 / s.n - yc * yj / s.n); }},
};

// Whole upstream gradients add up exactly, which leaves a formula's own bound narrowest.
Case noisy_case(const std::string& op, int64_t length, double scale, bool whole, Rng& rng) {
  const std::string gamma = op.ends_with("_norm") ? R"(, "gamma": [1], "eps": 1e-5)" : "";
  Case c = typed(op, R"("x": [[0]])" + gamma + (op == "layer_norm" ? R"(, "beta": [0])" : ""));
  c.output_grads = {c.operands[0] = Tensor(c.dtype, {1, length})};
  for (size_t i = 1; i < find_op(op).inputs.size(); ++i) c.operands[i] = Tensor(c.dtype, {length});
  for (int64_t i = 0; i < length; ++i) {
    c.operands[0].set_real(i, scale * rng.bell());
    if (!gamma.empty()) c.operands[1].set_real(i, 1);
    c.output_grads[0].set_real(i, whole ? std::round(8 * rng.bell()) : rng.bell());
  }
  return c;
}

using jacobian = testing::TestWithParam<Jacobian>;
INSTANTIATE_TEST_SUITE_P(, jacobian, testing::ValuesIn(kJacobians),
                         [](const auto& jacobian) { return jacobian.param.op; });

TEST_P(jacobian, product_is_within_the_bound) {
  const Op& op = find_op(GetParam().op);
  Rng rng(1);
  for (int round = 0; round < 600; ++round) {
    const int64_t length = rng.between(1, round % 4 == 0 ? 64 : 8);
    const Case c = noisy_case(op.name, length, std::pow(10, round % 5 - 3), rng.one_in(2), rng);
    const Expectation expected =
        expect(op, c, {}, kernel_for(c).choices.front(), Enclosure::outer, true);
    const Saved saved(c, expected.outputs[0]);
    for (int64_t j = 0; j < length; ++j) {
      float dx = 0;
      for (int64_t k = 0; k < length; ++k) {
        dx += static_cast<float>(c.output_grads[0].real(k)) *
              GetParam().entry(saved, saved.y[k], saved.y[j], k == j ? 1 : 0);
      }
      ASSERT_TRUE(expected.gradients[0].floats[j].admits(dx))
          << dx << " for " << expected.gradients[0].describe(j, true) << " in " << shown(c);
    }
  }
}

}  // namespace
}  // namespace kerf::test
