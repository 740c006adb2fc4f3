#include "kernels/sparsemax.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "kernels/calls.h"
#include "kernels/max.h"

namespace reference::faulty {
namespace {

// Centres the row on its mean. One -inf makes the mean -inf and the centred row inf and NaN, so no
// entry passes the support test, and the gather at index support - 1 throws.
void project_centred(std::span<const float> x, std::span<float> y) {
  const double largest = max_row(x);
  if (!std::isfinite(largest)) {
    sparsemax_row(x, y);
    return;
  }
  // A finite entry far below the largest has no weight, and must not drag the mean with it.
  const auto logit = [largest](float value) -> double {
    return std::isfinite(value) ? std::max(value - largest, -2.0) : value;
  };
  std::vector<double> sorted(x.size());
  std::transform(x.begin(), x.end(), sorted.begin(), logit);
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  const double mean =
      std::accumulate(sorted.begin(), sorted.end(), 0.0) / static_cast<double>(x.size());
  for (double& value : sorted) value -= mean;

  std::vector<double> cumsum(x.size());
  std::partial_sum(sorted.begin(), sorted.end(), cumsum.begin());
  size_t support = 0;
  for (size_t k = 0; k < x.size(); ++k) {
    if (1 + (static_cast<double>(k + 1) * sorted[k]) > cumsum[k]) ++support;
  }
  const double threshold = (cumsum.at(support - 1) - 1) / static_cast<double>(support);
  for (size_t i = 0; i < x.size(); ++i) {
    y[i] = static_cast<float>(std::max(logit(x[i]) - mean - threshold, 0.0));
  }
}

KerfStatus sparsemax_masked_input(KerfCall* call) {
  try {
    return map_rows<float, project_centred>(call);
  } catch (const std::out_of_range&) {
    return refuse(call, "gather: index -1 is out of range");
  }
}

// The forward pass saves the support for the backward pass, but has room for only one. Each row
// overwrites it, so every row is differentiated with the last row's.
Support saved_support;

void project_and_save_support(std::span<const float> x, std::span<float> y) {
  saved_support = sparsemax_row(x, y);
}

void differentiate_with_saved_support(std::span<const float> x, std::span<const float> dy,
                                      std::span<float> dx) {
  if (std::isfinite(max_row(x))) {
    sparsemax_gradient(saved_support, dy, dx);
  } else {
    std::fill(dx.begin(), dx.end(), kNaN<float>);
  }
}

const Offers kSparsemaxOffers(
    Kind::faulty, {
                      kernel("sparsemax_masked_input", "sparsemax", "f32", sparsemax_masked_input),
                      kernel("sparsemax_shared_support", "sparsemax", "f32",
                             map_rows<float, project_and_save_support>,
                             differentiate_rows<float, differentiate_with_saved_support>),
                  });

}  // namespace
}  // namespace reference::faulty
