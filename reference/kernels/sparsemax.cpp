#include "kernels/sparsemax.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/calls.h"
#include "kernels/max.h"

namespace reference {
namespace {

template <class Real>
void project(std::span<const Real> x, std::span<Real> y) {
  sparsemax_row(x, y);
}

// The support is recomputed, as a small weight may have been stored as zero.
template <class Real>
void differentiate(std::span<const Real> x, std::span<const Real> dy, std::span<Real> dx) {
  const Support support = sparsemax_row(x, dx);
  if (!std::isnan(dx[0])) sparsemax_gradient(support, dy, dx);
}

}  // namespace

template <class Real>
Wide<Real> shifted_threshold(std::span<const Real> x, Wide<Real> largest) {
  // Only entries within 1 of the largest can get weight, which also keeps -inf out of the sums.
  std::vector<Wide<Real>> candidates;
  for (const Real value : x) {
    if (value - largest > -1) candidates.push_back(value - largest);
  }
  std::sort(candidates.begin(), candidates.end(), std::greater<>());

  Wide<Real> threshold = -1;
  Wide<Real> total = 0;
  for (size_t k = 0; k < candidates.size() && candidates[k] > threshold; ++k) {
    total += candidates[k];
    threshold = (total - 1) / static_cast<Wide<Real>>(k + 1);
  }
  return threshold;
}

template <class Real>
Support sparsemax_row(std::span<const Real> x, std::span<Real> y) {
  Support support(x.size());
  const Wide<Real> largest = max_row(x);
  if (!std::isfinite(largest)) {
    std::fill(y.begin(), y.end(), kNaN<Real>);
    return support;
  }
  const Wide<Real> threshold = shifted_threshold(x, largest);
  for (size_t i = 0; i < x.size(); ++i) {
    const Wide<Real> excess = (x[i] - largest) - threshold;
    support[i] = excess > 0;
    y[i] = excess > 0 ? static_cast<Real>(excess) : 0;
  }
  return support;
}

template <class Real>
void sparsemax_gradient(const Support& support, std::span<const Real> dy, std::span<Real> dx) {
  Wide<Real> total = 0;
  Wide<Real> count = 0;
  for (size_t i = 0; i < dy.size(); ++i) {
    if (!support[i]) continue;
    total += dy[i];
    count += 1;
  }
  for (size_t i = 0; i < dy.size(); ++i) {
    dx[i] = support[i] ? static_cast<Real>(dy[i] - (total / count)) : 0;
  }
}

template double shifted_threshold(std::span<const float>, double);
template long double shifted_threshold(std::span<const double>, long double);
template Support sparsemax_row(std::span<const float>, std::span<float>);
template Support sparsemax_row(std::span<const double>, std::span<double>);
template void sparsemax_gradient(const Support&, std::span<const float>, std::span<float>);

KerfStatus sparsemax_forward(KerfCall* call) {
  return dispatch(call, map_rows<float, project>, map_rows<double, project>);
}

KerfStatus sparsemax_backward(KerfCall* call) {
  return dispatch(call, differentiate_rows<float, differentiate>,
                  differentiate_rows<double, differentiate>);
}

const Offers kSparsemaxOffers(Kind::correct,
                              {
                                  offer("sparsemax", "1:1", kFloats, sparsemax_forward,
                                        sparsemax_backward,
                                        "sparsemax.masked_row=nan sparsemax.infinite=nan"),
                              });

}  // namespace reference
