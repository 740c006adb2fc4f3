// The backward formulas against central differences of the forward ones, in MPFR.
#include <gtest/gtest.h>

#include "generate/rng.h"
#include "ops/oracle.h"
#include "signature/structure.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

using Tensors = std::vector<BoundTensor<BigFloat>>;

// The differences' error is about the step squared, and their rounding 2^-256 over the step.
constexpr double kStep = 0x1p-80;
constexpr double kTolerance = 0x1p-120;

void fill(Tensor& tensor, Rng& rng, double offset) {
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, offset + 2 * rng.unit());
}

// Positive values, so that every op is smooth there; indices repeat and leave rows out.
Case smooth_case(const Op& op, Rng& rng) {
  Sizes sizes(op.dims.size());
  for (int64_t& size : sizes) size = rng.between(2, 5);
  Case c = blank_case(op, DType::f64, sizes);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    fill(c.operands[i], rng, op.inputs[i].role == Role::value ? 0.125 : -0.5);
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    fill(c.output_grads.emplace_back(DType::f64, op.output_shape(i, sizes)), rng, -1);
  }
  return c;
}

void expect_differences_agree(const Op& op, const Case& c) {
  const Kernel kernel = kernel_for(c);
  const Arithmetic<BigFloat> m(kernel.model);
  const Tensors operands = read_operands(op, m, c);
  Tensors upstream;
  for (const Tensor& gradient : c.output_grads) upstream.push_back(to_bounds<BigFloat>(gradient));
  const auto loss = [&](size_t input, int64_t i, double step) {
    Tensors moved = operands;
    moved[input][i] = Bound<BigFloat>::exact(moved[input][i].ideal + step);
    const Tensors y = evaluate(op, m, kernel.choices[0], std::move(moved)).out;
    BigFloat total = 0;
    for (size_t t = 0; t < y.size(); ++t) {
      for (int64_t k = 0; k < y[t].size(); ++k) total += y[t][k].ideal * upstream[t][k].ideal;
    }
    return total;
  };

  Evaluation<BigFloat> e = evaluate(op, m, kernel.choices[0], operands);
  differentiate(op, e, upstream);
  ASSERT_GT(e.in_grad[0].size(), 0);
  for (size_t input = 0; input < op.inputs.size(); ++input) {
    for (int64_t i = 0; i < e.in_grad[input].size(); ++i) {
      SCOPED_TRACE(testing::Message() << "d" << op.inputs[input].name << " " << i << shown(c));
      const BigFloat slope = (loss(input, i, kStep) - loss(input, i, -kStep)) / (2 * kStep);
      const Bound<BigFloat>& gradient = e.in_grad[input][i];
      EXPECT_NEAR(static_cast<double>(gradient.ideal - slope), 0, kTolerance);
      EXPECT_TRUE(gradient.lo <= slope + kTolerance && slope - kTolerance <= gradient.hi);
      // A bound that admitted anything would pass the lines above.
      EXPECT_LT(static_cast<double>(gradient.hi - gradient.lo), 1e-9);
    }
  }
}

TEST(gradients, match_central_differences_for_every_op) {
  const BigFloat::Precision precision(256);
  Rng rng(1);
  for (const Op* op : all_ops()) {
    for (int round = 0; round < 4 && op->backward; ++round) {
      expect_differences_agree(*op, smooth_case(*op, rng));
    }
  }
}

TEST(gradients, of_gelu_and_tanh_match_below_zero) {
  const BigFloat::Precision precision(256);
  for (const char* op : {"gelu", "tanh"}) {
    const Case c = typed(op, R"("x": [-6, -0.75, 0])", DType::f64);
    expect_differences_agree(find_op(op), with_upstream(c, "[1, -2, 3]"));
  }
}

}  // namespace
}  // namespace kerf::test
