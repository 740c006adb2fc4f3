// Row arithmetic in the wide type, where every square and every difference fits.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/calls.h"
#include "kernels/max.h"

namespace reference {

template <KerfFunction in_float, KerfFunction in_double>
KerfStatus in_either(KerfCall* call) {
  return dispatch(call, in_float, in_double);
}

template <class Real>
Wide<Real> wide_dot(std::span<const Real> a, std::span<const Real> b) {
  Wide<Real> total = 0;
  for (size_t i = 0; i < a.size(); ++i) total += static_cast<Wide<Real>>(a[i]) * b[i];
  return total;
}

// x - max(x), which has NaN in it unless the maximum is finite.
template <class Real>
std::vector<Wide<Real>> shifted(std::span<const Real> x) {
  const Wide<Real> largest = max_row(x);
  std::vector<Wide<Real>> z(x.begin(), x.end());
  for (auto& score : z) score -= largest;
  return z;
}

template <class Real>
std::vector<Wide<Real>> wide_log_softmax(std::span<const Real> x) {
  std::vector<Wide<Real>> z = shifted(x);
  // Beside the largest term, which is 1, the others would lose their digits.
  const auto largest = std::find(z.begin(), z.end(), 0);
  Wide<Real> others = 0;
  for (auto score = z.begin(); score != z.end(); ++score)
    others += score == largest ? 0 : std::exp(*score);
  const Wide<Real> log_total = std::log1p(others);
  for (auto& score : z) score -= log_total;
  return z;
}

}  // namespace reference
