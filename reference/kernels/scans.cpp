#include <cmath>

#include "kernels/row_calls.h"

namespace reference::rows {
namespace {

template <class T>
void cumsum(Row<T> x, std::span<T> y) {
  // Unsigned, because signed overflow is undefined.
  using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, Wide<T>>;
  Total total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    total += static_cast<Total>(x[i]);
    y[i] = static_cast<T>(total);
  }
}

template <class Real>
void cumsum_gradient(Row<Real> /*x*/, Row<Real> dy, std::span<Real> dx) {
  Wide<Real> total = 0;
  for (size_t i = dy.size(); i-- > 0;) {
    total += dy[i];
    dx[i] = static_cast<Real>(total);
  }
}

// For each prefix, the position of a NaN in it, or else that of its largest entry.
template <class T>
std::vector<size_t> leaders(Row<T> x) {
  std::vector<size_t> positions(x.size());
  for (size_t i = 1; i < x.size(); ++i) {
    positions[i] = std::isnan(x[i]) || x[i] > x[positions[i - 1]] ? i : positions[i - 1];
  }
  return positions;
}

template <class T>
void cummax(Row<T> x, std::span<T> y) {
  std::ranges::transform(leaders(x), y.begin(), [x](size_t leader) { return x[leader]; });
}

template <class Real>
void cummax_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  for (size_t i = 0; const size_t leader : leaders(x)) dx[leader] += dy[i++];
}

template <class Real>
std::vector<Wide<Real>> log_sums(Row<Real> x) {
  std::vector<Wide<Real>> sums(x.begin(), x.end());
  for (size_t i = 1; i < sums.size(); ++i) {
    const Wide<Real> a = sums[i - 1], b = sums[i];
    // The difference of equal infinities is NaN.
    const Wide<Real> distance = a == b ? 0 : std::abs(a - b);
    sums[i] = std::max(a, b) + std::log1p(std::exp(-distance));
  }
  return sums;
}

template <class Real>
void logcumsumexp(Row<Real> x, std::span<Real> y) {
  std::ranges::transform(log_sums(x), y.begin(), [](auto sum) { return static_cast<Real>(sum); });
}

// dx[i] = Σ dy[j] · exp(x[i] - y[j]) over j ≥ i
template <class Real>
void logcumsumexp_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  const auto y = log_sums(x);
  Wide<Real> later = 0;
  for (size_t i = x.size(); i-- > 0;) {
    later += dy[i];
    dx[i] = static_cast<Real>(later * std::exp(x[i] - y[i]));
    if (i > 0) later *= std::exp(y[i - 1] - y[i]);
  }
}

const Offers kScansOffers(Kind::correct,
                          {
                              offer("cumsum", "1:1", kFloatsAndIntegers,
                                    by_type<scan_rows<float, cumsum>, scan_rows<double, cumsum>,
                                            scan_rows<int64_t, cumsum>>,
                                    by_type<differentiate_scan<float, cumsum_gradient>,
                                            differentiate_scan<double, cumsum_gradient>>,
                                    "cumsum.integers=wrap"),
                              offer("cummax", "1:1", kFloatsAndIntegers,
                                    by_type<scan_rows<float, cummax>, scan_rows<double, cummax>,
                                            scan_rows<int64_t, cummax>>,
                                    by_type<differentiate_scan<float, cummax_gradient>,
                                            differentiate_scan<double, cummax_gradient>>,
                                    "max.nan=propagate"),
                              offer("logcumsumexp", "1:1", kFloats,
                                    by_type<scan_rows<float, logcumsumexp, Identity::lowest>,
                                            scan_rows<double, logcumsumexp, Identity::lowest>>,
                                    by_type<differentiate_scan<float, logcumsumexp_gradient>,
                                            differentiate_scan<double, logcumsumexp_gradient>>),
                          });

}  // namespace
}  // namespace reference::rows
