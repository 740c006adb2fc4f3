// One oracle's bounds feed another, and so judge a fused kernel.
#include <numbers>
#include <numeric>

#include "frontend/lookup.h"
#include "ops/oracle.h"
#include "support/judging.h"
#include "support/rows.h"

namespace kerf::test {
namespace {

using Operand = BoundTensor<double>;
constexpr int64_t kDepth = 24, kWidth = 17;

Operand operand(const Row& values, const Shape& shape) {
  return {DType::f32, shape, exact_bounds(values)};
}

Operand oracle(const char* name, Recycled<Operand> operands) {
  const Op& op = find_op(name);
  const Arithmetic<double> m(Model{});
  while (operands.size() < op.num_operands()) {
    const auto& attribute = op.operand(operands.size());
    operands.push_back(
        {attribute.dtype(DType::f32), {}, {Bound<double>::exact(attribute.values[0])}});
  }
  return evaluate(op, m, open_choices(op.conventions, {}).front(), std::move(operands)).out[0];
}

bool admits_all(const Operand& bounds, const Row& y) {
  return std::equal(bounds.values.begin(), bounds.values.end(), y.begin(), y.end(),
                    [](const Bound<double>& bound, float x) { return bool{admits(bound, x)}; });
}

// softmax(q · keys), online, with the scores kept in the given format.
Row attention_weights(const Row& q, const Row& keys, const FloatFormat& scores_format) {
  Row scores(kWidth);
  float max = -INFINITY, total = 0;
  for (int64_t j = 0; j < kWidth; ++j) {
    for (int64_t p = 0; p < kDepth; ++p)
      scores[j] = std::fma(q[p], keys[p * kWidth + j], scores[j]);
    scores[j] = static_cast<float>(scores_format.round(scores[j]));
    const float new_max = std::max(max, scores[j]);
    total = total * std::exp(max - new_max) + std::exp(scores[j] - new_max);
    max = new_max;
  }
  for (float& score : scores) score = std::exp(score - max) / total;
  return scores;
}

float gelu(float x) { return x * std::erfc(-x / std::numbers::sqrt2_v<float>) / 2; }

float gelu_tanh(float x) {
  return x * (1 + std::tanh(0.79788456F * (x + 0.044715F * x * x * x))) / 2;
}

Row normalise_and_activate(Row x, const Row& gamma, const Row& beta, float (*activation)(float)) {
  const float mean = std::accumulate(x.begin(), x.end(), 0.0F) / kWidth;
  float squares = 0;
  for (const float v : x) squares += (v - mean) * (v - mean);
  const float scale = 1 / std::sqrt(squares / kWidth + 1e-5F);
  for (int64_t i = 0; i < kWidth; ++i) {
    x[i] = activation(std::fma((x[i] - mean) * scale, gamma[i], beta[i]));
  }
  return x;
}

TEST(composition, softmax_of_matmul_admits_a_fused_kernel_but_not_f16_scores) {
  Rng rng(1);
  for (int round = 0; round < 50; ++round) {
    const Row q = noisy_row(rng, DType::f32, kDepth);
    const Row keys = noisy_row(rng, DType::f32, kDepth * kWidth);
    const Operand y = oracle(
        "softmax", {oracle("matmul", {operand(q, {1, kDepth}), operand(keys, {kDepth, kWidth})})});
    ASSERT_TRUE(admits_all(y, attention_weights(q, keys, kSingle))) << round;
    ASSERT_FALSE(admits_all(y, attention_weights(q, keys, kHalf))) << round;
  }
}

TEST(composition, gelu_of_layer_norm_admits_a_fused_kernel_but_not_the_tanh_form) {
  Rng rng(1);
  for (int round = 0; round < 50; ++round) {
    const Row x = noisy_row(rng, DType::f32, kWidth, 1, 2);
    const Row gamma = noisy_row(rng, DType::f32, kWidth), beta = noisy_row(rng, DType::f32, kWidth);
    const Operand normalised =
        oracle("layer_norm", {operand(x, {1, kWidth}), operand(gamma, {kWidth}),
                              operand(beta, {kWidth}), operand({1e-5F}, {})});
    const Operand y = oracle("gelu", {{DType::f32, {kWidth}, normalised.values}});
    ASSERT_TRUE(admits_all(y, normalise_and_activate(x, gamma, beta, gelu))) << round;
    ASSERT_FALSE(admits_all(y, normalise_and_activate(x, gamma, beta, gelu_tanh))) << round;
  }
}

}  // namespace
}  // namespace kerf::test
