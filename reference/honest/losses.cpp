// Losses and distances, in working precision.
#include <numeric>

#include "kernels/sparsemax.h"
#include "kernels/wide_rows.h"

namespace reference::honest {
namespace {

template <class Real>
using Row = std::span<const Real>;

template <class Real>
Real dot(Row<Real> a, Row<Real> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Real{0});
}

template <class Real>
Real sum_of_exp(Row<Real> x, Real shift) {
  Real total = 0;
  for (const Real value : x) total += std::exp(value - shift);
  return total;
}

// logsumexp(x) - labels·x, with or without the maximum taken out of both.
template <class Real, bool kShifted>
Real cross_entropy(const KerfCall* /*call*/, Row<Real> x, Row<Real> labels) {
  const Real largest = max_row(x);
  const Real shift = kShifted ? largest : 0;
  Real expected = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (labels[i] != 0) expected += labels[i] * (x[i] - shift);
  }
  return (std::log(sum_of_exp(x, largest)) + (largest - shift)) - expected;
}

// The labels count as constants.
template <class Real>
KerfStatus cross_entropy_gradient(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> labels(call->inputs[1]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dlabels(call->input_grads[1]);
  for (size_t r = 0; r < x.rows(); ++r) {
    const Real largest = max_row(x.row(r));
    const Real total = sum_of_exp(x.row(r), largest);
    for (size_t i = 0; i < x.cols(); ++i) {
      dx.row(r)[i] = dy[r] * ((std::exp(x.row(r)[i] - largest) / total) - labels.row(r)[i]);
      dlabels.row(r)[i] = 0;
    }
  }
  return KERF_OK;
}

template <class Real>
Real sparsemax_loss(const KerfCall* /*call*/, Row<Real> x, Row<Real> labels) {
  const Real largest = max_row(x);
  std::vector<Real> p(x.size());
  sparsemax_row<Real>(x, p);
  Real total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const Real z = x[i] - largest;
    if (p[i] != 0) total += p[i] * (z - (p[i] / 2));
    if (labels[i] != 0) total += labels[i] * ((labels[i] / 2) - z);
  }
  return total;
}

template <class Real>
Real cosine_one_pass(const KerfCall* call, Row<Real> a, Row<Real> b) {
  const auto eps = static_cast<Real>(kerf_attr(call, "eps")->real);
  return dot(a, b) / std::sqrt(std::max(dot(a, a) * dot(b, b), eps * eps));
}

template <class Real, Real (*function)(const KerfCall*, Row<Real>, Row<Real>)>
KerfStatus reduce_pairs(KerfCall* call) {
  const Input<Real> a(call->inputs[0]);
  const Input<Real> b(call->inputs[1]);
  const Output<Real> y(call->outputs[0]);
  for (size_t r = 0; r < a.rows(); ++r) y[r] = function(call, a.row(r), b.row(r));
  return KERF_OK;
}

template <class Real>
Real bce_by_maximum(const KerfCall* /*call*/, Real x, Real target) {
  return std::max<Real>(x, 0) - (x * target) + std::log(1 + std::exp(-std::abs(x)));
}

template <class Real>
Real kl_div_multiplied_out(const KerfCall* call, Real x, Real target) {
  const Real log_q = kerf_attr(call, "log_input")->integer != 0 ? x : std::log(x);
  if (kerf_attr(call, "log_target")->integer != 0) return std::exp(target) * (target - log_q);
  return target == 0 ? 0 : (target * std::log(target)) - (target * log_q);
}

template <class Real>
Real huber_branch_free(const KerfCall* call, Real x, Real target) {
  const auto delta = static_cast<Real>(kerf_attr(call, "delta")->real);
  const Real distance = std::abs(x - target);
  const Real inner = std::min(distance, delta);
  return (inner * inner / 2) + (delta * (distance - inner));
}

template <class Real, Real (*function)(const KerfCall*, Real, Real)>
KerfStatus map_pairs(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> target(call->inputs[1]);
  const Output<Real> y(call->outputs[0]);
  for (size_t i = 0; i < x.size(); ++i) y[i] = function(call, x[i], target[i]);
  return KERF_OK;
}

template <class Real>
Real by_differences(Row<Real> a, Row<Real> b, bool manhattan) {
  Real total = 0;
  for (size_t k = 0; k < a.size(); ++k) {
    const Real gap = a[k] - b[k];
    total = manhattan ? total + std::abs(gap) : std::fma(gap, gap, total);
  }
  return manhattan ? total : std::sqrt(total);
}

template <class Real>
Real by_expansion(Row<Real> a, Row<Real> b, bool manhattan) {
  if (manhattan) return by_differences(a, b, true);
  return std::sqrt(std::max<Real>(dot(a, a) + dot(b, b) - (2 * dot(a, b)), 0));
}

template <class Real, Real (*distance)(Row<Real>, Row<Real>, bool)>
KerfStatus cdist(KerfCall* call) {
  const Input<Real> a(call->inputs[0]);
  const Input<Real> b(call->inputs[1]);
  const Output<Real> y(call->outputs[0]);
  const bool manhattan = kerf_attr(call, "p")->integer == 1;
  for (size_t i = 0; i < a.rows(); ++i) {
    for (size_t j = 0; j < b.rows(); ++j) y.row(i)[j] = distance(a.row(i), b.row(j), manhattan);
  }
  return KERF_OK;
}

const Offers kOffers(
    Kind::honest,
    {
        kernel("cross_entropy_shifted", "cross_entropy", kFloats,
               in_either<reduce_pairs<float, cross_entropy<float, true>>,
                         reduce_pairs<double, cross_entropy<double, true>>>,
               in_either<cross_entropy_gradient<float>, cross_entropy_gradient<double>>),
        kernel("cross_entropy_logsumexp", "cross_entropy", kFloats,
               in_either<reduce_pairs<float, cross_entropy<float, false>>,
                         reduce_pairs<double, cross_entropy<double, false>>>),
        kernel(
            "sparsemax_loss_two_sums", "sparsemax_loss", kFloats,
            in_either<reduce_pairs<float, sparsemax_loss>, reduce_pairs<double, sparsemax_loss>>),
        kernel(
            "cosine_similarity_one_pass", "cosine_similarity", kFloats,
            in_either<reduce_pairs<float, cosine_one_pass>, reduce_pairs<double, cosine_one_pass>>),
        kernel("bce_with_logits_maximum", "bce_with_logits", kFloats,
               in_either<map_pairs<float, bce_by_maximum>, map_pairs<double, bce_by_maximum>>),
        kernel("kl_div_multiplied_out", "kl_div", kFloats,
               in_either<map_pairs<float, kl_div_multiplied_out>,
                         map_pairs<double, kl_div_multiplied_out>>),
        kernel(
            "huber_branch_free", "huber", kFloats,
            in_either<map_pairs<float, huber_branch_free>, map_pairs<double, huber_branch_free>>),
        kernel("cdist_fma", "cdist", kFloats,
               in_either<cdist<float, by_differences>, cdist<double, by_differences>>),
        kernel("cdist_expansion", "cdist", kFloats,
               in_either<cdist<float, by_expansion>, cdist<double, by_expansion>>),
    });

}  // namespace
}  // namespace reference::honest
