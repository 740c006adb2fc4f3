#include "numeric/functions.h"
#include "support/rows.h"

namespace kerf::test {
namespace {

using B = Bound<double>;

B between(double lo, double hi) { return {lo, lo, hi}; }

class arithmetic : public testing::Test {
 protected:
  const Arithmetic<double> m{Model{}};
  const B zero = B::exact(0), one = B::exact(1), inf = B::exact(kInfinity);
};

TEST_F(arithmetic, undefined_operations_give_only_nan) {
  for (const B& result : {m.sub(inf, inf), m.mul(zero, inf), m.div(zero, zero), m.div(inf, inf),
                          m.add(one, B::nan()), log(m, -one), sqrt(m, -inf)}) {
    EXPECT_TRUE(result.only_nan() && result.may_nan);
  }
}

TEST_F(arithmetic, limits_are_exact) {
  EXPECT_TRUE(m.add(inf, one).is(kInfinity));
  EXPECT_TRUE(m.div(one, zero).is(kInfinity));
  EXPECT_TRUE(m.div(one, B::exact(-0.0)).is(-kInfinity));
  EXPECT_TRUE(m.div(one, inf).is(0));
  EXPECT_TRUE(exp(m, -inf).is(0));
  EXPECT_TRUE(log(m, zero).is(-kInfinity));
  EXPECT_TRUE(m.add(one, zero).is(1));
}

TEST_F(arithmetic, an_interval_that_reaches_an_undefined_point_may_be_nan_or_a_number) {
  for (const B& result : {m.mul(between(0, 1), inf), m.sub(between(1, kInfinity), inf),
                          m.mul(zero, between(-kInfinity, kInfinity)), sqrt(m, between(-1, 4)),
                          m.div(between(0, 1), between(0, 1))}) {
    EXPECT_TRUE(result.may_nan && !result.only_nan());
  }
}

TEST_F(arithmetic, a_divisor_that_straddles_zero_opens_both_ends) {
  const B straddled = m.div(one, between(-1, 1));
  EXPECT_TRUE(straddled.contains(-kInfinity) && straddled.contains(kInfinity));
  EXPECT_LT(m.div(one, between(-1, 0)).hi, 0);
  EXPECT_GT(m.div(one, between(0, 1)).lo, 0);
}

TEST_F(arithmetic, rounding_never_changes_a_sign) {
  EXPECT_EQ(m.mul(B::exact(1e-40), B::exact(1e-40)).lo, 0);
  EXPECT_EQ(exp(m, B::exact(-200)).lo, 0);
}

TEST_F(arithmetic, a_function_may_be_8_ulps_off_but_not_9) {
  const B root = sqrt(m, B::exact(2.25));
  for (const double ulp : {0x1p-23, -0x1p-23}) {
    EXPECT_TRUE(admits(root, 1.5 + 8 * ulp));
    EXPECT_FALSE(admits(root, 1.5 + 9 * ulp));
  }
}

TEST_F(arithmetic, a_decreasing_function_maps_both_ends) {
  const B y = erfc(m, between(0, 1));
  EXPECT_TRUE(y.contains(1) && y.contains(0.157299207));
  EXPECT_FALSE(y.contains(1.0001) || y.contains(0.1572));
}

TEST_F(arithmetic, f32_operations_on_any_bits_stay_inside) {
  Rng rng(1);
  for (int i = 0; i < 20000; ++i) {
    const auto x = std::bit_cast<float>(static_cast<uint32_t>(rng.next()));
    const auto y = std::bit_cast<float>(static_cast<uint32_t>(rng.next()));
    const B a = B::exact(x), b = B::exact(y);
    ASSERT_TRUE(admits(m.add(a, b), x + y)) << x << " + " << y;
    ASSERT_TRUE(admits(m.mul(a, b), x * y)) << x << " * " << y;
    ASSERT_TRUE(admits(m.div(a, b), x / y)) << x << " / " << y;
    if (!std::isfinite(1 / y)) continue;
    ASSERT_TRUE(admits(m.div(a, b), x * (1 / y))) << x << " times the reciprocal of " << y;
  }
}

}  // namespace
}  // namespace kerf::test
