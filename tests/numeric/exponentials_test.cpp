#include "numeric/exponentials.h"

#include <numbers>

#include "support/rows.h"

namespace kerf::test {
namespace {

using Exp = float (*)(float);

float plain_exp(float x) { return std::exp(x); }
float exp_by_exp2(float x) { return std::exp2(x * std::numbers::log2e_v<float>); }

struct Normaliser {
  float max = -INFINITY, total = 0;
};

// Online, in blocks. One block is the two-pass algorithm.
Normaliser normaliser(Floats x, size_t block, Exp exp) {
  Normaliser so_far;
  for (size_t start = 0; start < x.size(); start += block) {
    const Floats part = x.subspan(start, std::min(block, x.size() - start));
    const float max = std::max(so_far.max, *std::max_element(part.begin(), part.end()));
    so_far = {max, so_far.total * exp(so_far.max - max)};
    for (const float v : part) so_far.total += exp(v - max);
  }
  return so_far;
}

Bounds<double> softmax_bounds(const Row& x, const Model& model = {}) {
  return softmax(Arithmetic<double>(model), line_of(exact_bounds(x)));
}

Bound<double> logsumexp_bound(const Row& x, const Model& model = {}) {
  return logsumexp(Arithmetic<double>(model), line_of(exact_bounds(x)));
}

using exponentials = testing::TestWithParam<DType>;
INSTANTIATE_TEST_SUITE_P(, exponentials, kStoredInUpTo32Bits, dtype_name);

TEST_P(exponentials, admit_two_pass_blocked_and_online_algorithms) {
  for (const Row& x : assorted_rows(GetParam())) {
    const Bounds<double> p = softmax_bounds(x, {GetParam()});
    const Bound<double> log_total = logsumexp_bound(x, {GetParam()});
    for (const size_t block : {x.size(), size_t{8}, size_t{1}}) {
      for (const Exp exp : {plain_exp, exp_by_exp2}) {
        const auto [max, total] = normaliser(x, block, exp);
        ASSERT_TRUE(admits(log_total, max + std::log(total), GetParam()));
        for (size_t i = 0; i < x.size(); ++i) {
          ASSERT_TRUE(admits(p[i], exp(x[i] - max) / total, GetParam()));
          ASSERT_TRUE(admits(p[i], exp(x[i] - max) * (1 / total), GetParam()));
        }
      }
    }
  }
}

TEST_P(exponentials, reject_a_total_that_was_not_rescaled) {
  const Row x = {0, 0.5, 1};
  const float unrescaled = 3;  // each term was the largest so far
  EXPECT_FALSE(admits(softmax_bounds(x, {GetParam()})[2], 1 / unrescaled, GetParam()));
  EXPECT_FALSE(admits(logsumexp_bound(x, {GetParam()}), 1 + std::log(unrescaled), GetParam()));
}

TEST(softmax, admits_16_bit_steps_only_if_they_are_declared) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const auto stored = [&](double value) { return format_of(dtype).round(value); };
    int outside = 0;
    for (const Row& x : assorted_rows(dtype)) {
      const Bounds<double> once = softmax_bounds(x, {dtype});
      const Bounds<double> stepwise = softmax_bounds(x, {dtype, Rounding::step});
      const double max = *std::max_element(x.begin(), x.end());
      const auto term = [&](double v) { return stored(std::exp(stored(v - max))); };
      float total = 0;
      for (const float v : x) total += static_cast<float>(term(v));
      for (size_t i = 0; i < x.size(); ++i) {
        ASSERT_TRUE(admits(stepwise[i], term(x[i]) / stored(total), dtype));
        outside += admits(once[i], term(x[i]) / stored(total), dtype) ? 0 : 1;
      }
    }
    EXPECT_GT(outside, 0);
  }
}

TEST(softmax, of_a_short_f32_row_is_known_to_five_digits) {
  for (const Bound<double>& p : softmax_bounds({0, 1, 2})) EXPECT_LT(p.hi / p.lo, 1 + 2e-5);
}

TEST(softmax, gives_a_masked_entry_exactly_nothing) {
  EXPECT_TRUE(softmax_bounds({1, -INFINITY})[1].is(0));
}

TEST(softmax, of_intervals_covers_every_corner) {
  const Bounds<double> box = {{0, -0.5, 0.25}, {1, 0.5, 1.5}, {0.75, 0.5, 2}};
  const Arithmetic<double> m(Model{});
  const Bounds<double> p = softmax(m, line_of(box));
  for (unsigned corner = 0; corner < 8; ++corner) {
    Row x;
    for (unsigned i = 0; i < 3; ++i) x.push_back((corner >> i & 1U) != 0 ? box[i].hi : box[i].lo);
    const auto [max, total] = normaliser(x, 3, plain_exp);
    for (size_t i = 0; i < 3; ++i) EXPECT_TRUE(admits(p[i], std::exp(x[i] - max) / total));
    EXPECT_TRUE(admits(logsumexp(m, line_of(box)), max + std::log(total)));
  }
}

TEST(logsumexp, has_exact_limits) {
  EXPECT_TRUE(logsumexp_bound({}).is(-kInfinity));
  EXPECT_TRUE(logsumexp_bound({-INFINITY, -INFINITY}).is(-kInfinity));
  EXPECT_TRUE(logsumexp_bound({INFINITY, INFINITY, 0}).is(kInfinity));
  EXPECT_TRUE(logsumexp_bound({INFINITY, NAN}).only_nan());
}

TEST(logsumexp_bound, keeps_the_allowance_of_its_finite_end_when_the_other_is_infinite) {
  const Arithmetic<double> m(Model{});
  Bounds<double> x = {Bound<double>::exact(-1), Bound<double>::exact(0)};
  const Bound<double> narrow = logsumexp(m, line_of(x));
  x[0].hi = kInfinity;
  EXPECT_LE(logsumexp(m, line_of(x)).lo, narrow.lo);
}

}  // namespace
}  // namespace kerf::test
