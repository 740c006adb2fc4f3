#include <functional>

#include "kernels/wide_rows.h"

namespace reference {
namespace {

// The square roots of the weights. All NaN unless the row's maximum is finite.
template <class Real>
std::vector<Wide<Real>> roots(std::span<const Real> x) {
  using Work = Wide<Real>;
  if (!std::isfinite(max_row(x))) return std::vector<Work>(x.size(), kNaN<Work>);
  std::vector<Work> z = shifted(x);
  for (Work& score : z) score /= 2;
  std::vector<Work> sorted = z;
  std::sort(sorted.begin(), sorted.end(), std::greater<>());

  Work threshold = -1;
  Work total = 0;
  Work squares = 0;
  for (size_t k = 0; k < sorted.size() && sorted[k] > threshold; ++k) {
    const auto count = static_cast<Work>(k + 1);
    total += sorted[k];
    squares += sorted[k] * sorted[k];
    threshold = (total - std::sqrt((total * total) - (count * (squares - 1)))) / count;
  }
  for (Work& score : z) score = std::max<Work>(score - threshold, 0);
  return z;
}

template <class Real>
void entmax15(std::span<const Real> x, std::span<Real> y) {
  const auto s = roots(x);
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<Real>(s[i] * s[i]);
}

template <class Real>
void entmax15_gradient(std::span<const Real> x, std::span<const Real> dy, std::span<Real> dx) {
  const auto s = roots(x);
  Wide<Real> weighted = 0;
  Wide<Real> total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    weighted += s[i] * dy[i];
    total += s[i];
  }
  for (size_t i = 0; i < x.size(); ++i) {
    dx[i] = static_cast<Real>(s[i] * (dy[i] - (weighted / total)));
  }
}

const Offers kEntmax15Offers(
    Kind::correct, {offer("entmax15", "1:1", kFloats,
                          in_either<map_rows<float, entmax15>, map_rows<double, entmax15>>,
                          in_either<differentiate_rows<float, entmax15_gradient>,
                                    differentiate_rows<double, entmax15_gradient>>,
                          "entmax15.masked_row=nan entmax15.infinite=nan")});

}  // namespace
}  // namespace reference
