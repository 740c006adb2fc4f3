#include "kernels/wide_rows.h"

namespace reference {
namespace {

template <class Real>
void log_softmax(std::span<const Real> x, std::span<Real> y) {
  const auto logs = wide_log_softmax(x);
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<Real>(logs[i]);
}

template <class Real>
void log_softmax_gradient(std::span<const Real> x, std::span<const Real> dy, std::span<Real> dx) {
  const auto logs = wide_log_softmax(x);
  Wide<Real> total = 0;
  for (const Real value : dy) total += value;
  for (size_t i = 0; i < x.size(); ++i) {
    dx[i] = static_cast<Real>(dy[i] - (std::exp(logs[i]) * total));
  }
}

const Offers kLogSoftmaxOffers(
    Kind::correct, {offer("log_softmax", "1:1", kFloats,
                          in_either<map_rows<float, log_softmax>, map_rows<double, log_softmax>>,
                          in_either<differentiate_rows<float, log_softmax_gradient>,
                                    differentiate_rows<double, log_softmax_gradient>>,
                          "log_softmax.masked_row=nan log_softmax.infinite=nan")});

}  // namespace
}  // namespace reference
