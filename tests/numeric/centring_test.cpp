#include "numeric/centring.h"

#include <numeric>

#include "support/rows.h"

namespace kerf::test {
namespace {

struct Moments {
  float mean = 0, variance = 0, count = 0;
};

Moments two_pass(Floats x) {
  const auto n = static_cast<float>(x.size());
  const float mean = std::accumulate(x.begin(), x.end(), 0.0F) / n;
  float squares = 0;
  for (const float v : x) squares += (v - mean) * (v - mean);
  return {mean, squares / n, n};
}

Moments welford(Floats x) {
  float mean = 0, squares = 0, n = 0;
  for (const float v : x) {
    const float before = v - mean;
    mean += before / ++n;
    squares = std::fma(before, v - mean, squares);
  }
  return {mean, squares / n, n};
}

// Chan's merge, as in parallel kernels.
Moments merged_halves(Floats x) {
  if (x.size() <= 4) return welford(x);
  const Moments a = merged_halves(x.first(x.size() / 2)),
                b = merged_halves(x.subspan(x.size() / 2));
  const float n = a.count + b.count, gap = b.mean - a.mean;
  const float squares =
      a.variance * a.count + b.variance * b.count + gap * gap * a.count * b.count / n;
  return {a.mean + gap * b.count / n, squares / n, n};
}

Centred<double> centred(const Row& x, DType dtype = DType::f32) {
  return centre(Arithmetic<double>(Model{dtype}), line_of(exact_bounds(x)));
}

using centring = testing::TestWithParam<DType>;
INSTANTIATE_TEST_SUITE_P(, centring, kStoredInUpTo32Bits, dtype_name);

TEST_P(centring, admits_two_passes_welford_and_merged_halves) {
  for (const Row& x : assorted_rows(GetParam())) {
    const Centred<double> bounds = centred(x, GetParam());
    for (const Moments& moments : {two_pass(x), welford(x), merged_halves(x)}) {
      ASSERT_TRUE(admits(bounds.variance, moments.variance)) << x.size();
      for (size_t i = 0; i < x.size(); ++i) {
        ASSERT_TRUE(admits(bounds.deviations[i], x[i] - moments.mean));
      }
    }
  }
}

TEST_P(centring, rejects_the_unbiased_variance) {
  Rng rng(1);
  const Row x = noisy_row(rng, GetParam(), 100);
  EXPECT_FALSE(admits(centred(x, GetParam()).variance, two_pass(x).variance * 100 / 99));
}

TEST(centre, rejects_the_mean_square_less_the_squared_mean) {
  const Row x = {10000, 10001, 10003, 10002};
  const float mean = two_pass(x).mean;
  const float mean_square = std::inner_product(x.begin(), x.end(), x.begin(), 0.0F) / 4;
  EXPECT_EQ(centred(x).variance.ideal, 1.25);
  EXPECT_FALSE(admits(centred(x).variance, mean_square - mean * mean));
}

}  // namespace
}  // namespace kerf::test
