#include "kernels/softmax.h"

#include <cmath>

#include "kernels/arrays.h"
#include "kernels/calls.h"
#include "kernels/elementwise.h"
#include "kernels/max.h"
#include "kernels/sum.h"

namespace reference {
namespace {

// Fills `terms` with exp(x - shift) and returns their sum.
template <class Real>
Real sum_shifted_exp(std::span<const Real> x, Real shift, std::span<Real> terms) {
  as_array(terms) = as_array(x) - shift;
  exp_vector<Real>(terms, terms);
  return sum_row<Real>(terms);
}

template <class Real>
Real logsumexp_row(std::span<const Real> x) {
  const Real largest = max_row(x);
  if (!std::isfinite(largest)) return largest;
  std::vector<Real> terms(x.size());
  sum_shifted_exp<Real>(x, largest, terms);
  // Beside the largest term, which is 1, the others would lose their digits.
  terms[argmax_row(x)] = 0;
  return largest + std::log1p(sum_row<Real>(terms));
}

// Gradients recompute the probabilities: the stored ones may be rounded to 16 bits, or to zero.
template <class Real>
std::vector<Wide<Real>> wide_softmax(std::span<const Real> x) {
  const Wide<Real> largest = max_row(x);
  std::vector<Wide<Real>> p(x.begin(), x.end());
  Wide<Real> total = 0;
  for (auto& term : p) {
    term = std::exp(term - largest);
    total += term;
  }
  for (auto& term : p) term /= total;
  return p;
}

template <class Real>
void softmax_gradient(std::span<const Real> x, std::span<const Real> dy, std::span<Real> dx) {
  const auto p = wide_softmax(x);
  Wide<Real> expected = 0;
  for (size_t i = 0; i < p.size(); ++i) expected += p[i] * dy[i];
  for (size_t i = 0; i < p.size(); ++i) dx[i] = static_cast<Real>(p[i] * (dy[i] - expected));
}

template <class Real>
void logsumexp_gradient(std::span<const Real> x, std::span<const Real> dy, std::span<Real> dx) {
  const auto p = wide_softmax(x);
  for (size_t i = 0; i < p.size(); ++i) dx[i] = static_cast<Real>(p[i] * dy[0]);
}

}  // namespace

template <class Real>
void softmax_row(std::span<const Real> x, std::span<Real> y) {
  const Real total = sum_shifted_exp(x, max_row(x), y);
  as_array(y) /= total;
}

template void softmax_row(std::span<const float>, std::span<float>);

KerfStatus softmax_forward(KerfCall* call) {
  return dispatch(call, map_rows<float, softmax_row>, map_rows<double, softmax_row>);
}

KerfStatus softmax_backward(KerfCall* call) {
  return dispatch(call, differentiate_rows<float, softmax_gradient>,
                  differentiate_rows<double, softmax_gradient>);
}

KerfStatus logsumexp_forward(KerfCall* call) {
  return dispatch(call, reduce_rows<float, logsumexp_row<float>>,
                  reduce_rows<double, logsumexp_row<double>>);
}

KerfStatus logsumexp_backward(KerfCall* call) {
  return dispatch(call, differentiate_rows<float, logsumexp_gradient>,
                  differentiate_rows<double, logsumexp_gradient>);
}

const Offers kSoftmaxOffers(Kind::correct,
                            {
                                offer("softmax", "1:1", kFloats, softmax_forward, softmax_backward,
                                      "softmax.masked_row=nan softmax.infinite=nan"),
                                offer("logsumexp", "1:0", kFloats, logsumexp_forward,
                                      logsumexp_backward),
                            });

}  // namespace reference
