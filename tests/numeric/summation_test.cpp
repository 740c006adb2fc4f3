#include "numeric/summation.h"

#include <array>
#include <numeric>

#include "support/rows.h"

namespace kerf::test {
namespace {

float sequential(Floats x) { return std::accumulate(x.begin(), x.end(), 0.0F); }

float backwards(Floats x) { return std::accumulate(x.rbegin(), x.rend(), 0.0F); }

float pairwise(Floats x) {
  if (x.size() <= 2) return sequential(x);
  return pairwise(x.first(x.size() / 2)) + pairwise(x.subspan(x.size() / 2));
}

float lane_wise(Floats x) {
  std::array<float, 8> lanes{};
  for (size_t i = 0; i < x.size(); ++i) lanes[i % lanes.size()] += x[i];
  return pairwise(lanes);
}

float compensated(Floats x) {
  float total = 0, excess = 0;
  for (const float term : x) {
    const float next = total + (term - excess);
    excess = (next - total) - (term - excess);
    total = next;
  }
  return total;
}

constexpr float (*kOrders[])(Floats) = {sequential, backwards, pairwise, lane_wise, compensated};

float fused_dot(Floats a, Floats b) {
  float total = 0;
  for (size_t i = 0; i < a.size(); ++i) total = std::fma(a[i], b[i], total);
  return total;
}

double native_sum(Floats x, DType dtype) {
  double total = 0;
  for (const float term : x) total = format_of(dtype).round(total + term);
  return total;
}

Bound<double> sum_bound(const Model& model, const Row& x) {
  return sum(Arithmetic<double>(model), line_of(exact_bounds(x)));
}

Bound<double> dot_bound(const Model& model, const Row& a, const Row& b) {
  return dot(Arithmetic<double>(model), line_of(exact_bounds(a)), line_of(exact_bounds(b)));
}

using summation = testing::TestWithParam<DType>;
INSTANTIATE_TEST_SUITE_P(, summation, kStoredInUpTo32Bits, dtype_name);

TEST_P(summation, sum_admits_every_order) {
  for (const Row& x : assorted_rows(GetParam())) {
    const Bound<double> bound = sum_bound({GetParam()}, x);
    for (const auto order : kOrders) ASSERT_TRUE(admits(bound, order(x), GetParam())) << x.size();
  }
}

TEST_P(summation, dot_admits_every_order_with_or_without_fma) {
  const std::vector<Row> as = assorted_rows(GetParam(), 1), bs = assorted_rows(GetParam(), 2);
  for (size_t i = 0; i < as.size(); ++i) {
    const Bound<double> bound = dot_bound({GetParam()}, as[i], bs[i]);
    Row products = as[i];
    for (size_t k = 0; k < products.size(); ++k) products[k] *= bs[i][k];
    ASSERT_TRUE(admits(bound, fused_dot(as[i], bs[i]), GetParam())) << i;
    for (const auto order : kOrders) ASSERT_TRUE(admits(bound, order(products), GetParam())) << i;
  }
}

TEST_P(summation, mean_admits_dividing_first_or_last) {
  const Arithmetic<double> m(Model{GetParam()});
  for (Row x : assorted_rows(GetParam())) {
    const Bound<double> bound = mean(m, line_of(exact_bounds(x)));
    const auto n = static_cast<float>(x.size());
    ASSERT_TRUE(admits(bound, sequential(x) / n, GetParam()));
    for (float& term : x) term *= 1 / n;
    ASSERT_TRUE(admits(bound, sequential(x), GetParam()));
  }
}

TEST_P(summation, a_dropped_term_is_rejected) {
  Rng rng(1);
  const Row a = noisy_row(rng, GetParam(), 33, 0.125, 1),
            b = noisy_row(rng, GetParam(), 33, 0.1, 1);
  const Floats short_a = Floats(a).first(32);
  EXPECT_FALSE(admits(sum_bound({GetParam()}, a), sequential(short_a), GetParam()));
  EXPECT_FALSE(admits(dot_bound({GetParam()}, a, b), fused_dot(short_a, b), GetParam()));
}

TEST_P(summation, exactly_summable_terms_give_a_point) {
  Rng rng(1);
  Row a(4097), b(4097);
  for (float& x : a) x = static_cast<float>(rng.between(-4, 4)) / 64;
  for (float& x : b) x = static_cast<float>(rng.between(-4, 4));
  EXPECT_TRUE(sum_bound({GetParam()}, a).is(sequential(a)));
  EXPECT_TRUE(dot_bound({GetParam()}, a, b).is(fused_dot(a, b)));
}

TEST(sum, is_no_point_once_a_partial_sum_can_round) {
  EXPECT_TRUE(sum_bound({}, {0x1p24 - 2, 1, -0x1p23}).is_point());
  const Row x = {0x1p24, 1, -0x1p24};
  ASSERT_NE(sequential(x), backwards(x));
  for (const auto order : kOrders) EXPECT_TRUE(admits(sum_bound({}, x), order(x)));
}

TEST(sum, admits_a_16_bit_accumulator_only_if_it_is_declared) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Model native{.storage = dtype, .native_accumulator = true};
    const Row ones(4096, 1);
    EXPECT_FALSE(admits(sum_bound({dtype}, ones), native_sum(ones, dtype), dtype));
    EXPECT_TRUE(admits(sum_bound(native, ones), native_sum(ones, dtype), dtype));
    for (const Row& x : assorted_rows(dtype)) {
      if (std::isinf(native_sum(x, dtype))) continue;
      ASSERT_TRUE(admits(sum_bound(native, x), native_sum(x, dtype), dtype));
    }
  }
}

TEST(sum, follows_ieee_at_infinities) {
  EXPECT_TRUE(sum_bound({}, {}).is(0));
  EXPECT_TRUE(sum_bound({}, {1, -INFINITY, -INFINITY}).is(-kInfinity));
  EXPECT_TRUE(sum_bound({}, {INFINITY, 1, -INFINITY}).only_nan());
  EXPECT_TRUE(dot_bound({}, {0, 1}, {INFINITY, 1}).only_nan());
}

TEST(dot, admits_products_that_underflow) {
  const Row a(64, 0x1.8p-75F);
  EXPECT_TRUE(admits(dot_bound({}, a, a), fused_dot(a, a)));
}

}  // namespace
}  // namespace kerf::test
