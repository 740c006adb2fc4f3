// Each of these works in double, so that its one slip is all that is wrong with it.
#include "kernels/sparsemax.h"
#include "kernels/wide_rows.h"

namespace reference::faulty {
namespace {

using Row = std::span<const float>;

template <double (*function)(const KerfCall*, Row, Row)>
KerfStatus reduce_pairs(KerfCall* call) {
  const Input<float> a(call->inputs[0]);
  const Input<float> b(call->inputs[1]);
  const Output<float> y(call->outputs[0]);
  for (size_t r = 0; r < a.rows(); ++r) {
    y[r] = static_cast<float>(function(call, a.row(r), b.row(r)));
  }
  return KERF_OK;
}

template <double (*function)(const KerfCall*, double, double)>
KerfStatus map_pairs(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Input<float> target(call->inputs[1]);
  const Output<float> y(call->outputs[0]);
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<float>(function(call, x[i], target[i]));
  return KERF_OK;
}

// Skips labels that look negligible, though a small label on a very low score is not.
double cross_entropy_skips_small_labels(const KerfCall* /*call*/, Row x, Row labels) {
  const std::vector<double> logs = wide_log_softmax(x);
  double total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (labels[i] > 1e-3 || (labels[i] > 0 && !std::isfinite(logs[i]))) {
      total -= labels[i] * logs[i];
    }
  }
  return total;
}

// Takes |labels|² for 1, which holds only if they are one-hot.
double sparsemax_loss_assumes_one_hot(const KerfCall* /*call*/, Row x, Row labels) {
  const std::vector<double> z = shifted(x);
  std::vector<float> p(x.size());
  sparsemax_row<float>(x, p);
  double total = 0.5;
  for (size_t i = 0; i < x.size(); ++i) {
    if (p[i] != 0) total += p[i] * (z[i] - (p[i] / 2.0));
    if (labels[i] != 0) total -= labels[i] * z[i];
  }
  return total;
}

double cosine_similarity_adds_eps(const KerfCall* call, Row a, Row b) {
  const double eps = kerf_attr(call, "eps")->real;
  return wide_dot(a, b) / (std::sqrt(wide_dot(a, a) * wide_dot(b, b)) + eps);
}

double bce_with_logits(const KerfCall* /*call*/, double x, double target) {
  return std::max(x, 0.0) - (x * target) + std::log1p(std::exp(-std::abs(x)));
}

// Differentiates max(x, 0) and |x| each on its own. At 0 both get the slope 0, and the loss,
// which is smooth there, loses its 1/2.
KerfStatus bce_with_logits_kink_at_zero(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Input<float> target(call->inputs[1]);
  const Input<float> dy(call->output_grads[0]);
  const Output<float> dx(call->input_grads[0]);
  const Output<float> dtarget(call->input_grads[1]);
  for (size_t i = 0; i < x.size(); ++i) {
    const double step = x[i] > 0 ? 1 : 0;
    const double sign = x[i] < 0 ? -1 : step;
    const double rest = 1 / (1 + std::exp(std::abs(static_cast<double>(x[i]))));
    dx[i] = static_cast<float>(dy[i] * (step - target[i] - (sign * rest)));
    dtarget[i] = -dy[i] * x[i];
  }
  return KERF_OK;
}

// Has no case for a target of 0, where it forms 0 · log(0).
double kl_div_zero_target(const KerfCall* call, double x, double target) {
  const double log_q = kerf_attr(call, "log_input")->integer != 0 ? x : std::log(x);
  if (kerf_attr(call, "log_target")->integer != 0) return std::exp(target) * (target - log_q);
  return target * (std::log(target) - log_q);
}

// The linear part of smooth L1, which is the same only for delta = 1.
double huber_unit_offset(const KerfCall* call, double x, double target) {
  const double delta = kerf_attr(call, "delta")->real;
  const double distance = std::abs(x - target);
  return distance <= delta ? distance * distance / 2 : delta * (distance - 0.5);
}

// The expansion is declared, but its sum can round to below 0, and is not clamped.
KerfStatus cdist_unclamped_expansion(KerfCall* call) {
  if (kerf_attr(call, "p")->integer != 2) return KERF_UNSUPPORTED;
  const Input<float> a(call->inputs[0]);
  const Input<float> b(call->inputs[1]);
  const Output<float> y(call->outputs[0]);
  const auto dot = [](Row u, Row v) { return static_cast<float>(wide_dot(u, v)); };
  for (size_t i = 0; i < a.rows(); ++i) {
    for (size_t j = 0; j < b.rows(); ++j) {
      const float norms = dot(a.row(i), a.row(i)) + dot(b.row(j), b.row(j));
      y.row(i)[j] = std::sqrt(norms - (2 * dot(a.row(i), b.row(j))));
    }
  }
  return KERF_OK;
}

const Offers kLossesOffers(
    Kind::faulty, {
                      kernel("cross_entropy_skips_small_labels", "cross_entropy", "f32",
                             reduce_pairs<cross_entropy_skips_small_labels>),
                      kernel("sparsemax_loss_assumes_one_hot", "sparsemax_loss", "f32",
                             reduce_pairs<sparsemax_loss_assumes_one_hot>),
                      kernel("cosine_similarity_adds_eps", "cosine_similarity", "f32",
                             reduce_pairs<cosine_similarity_adds_eps>),
                      kernel("bce_with_logits_kink_at_zero", "bce_with_logits", "f32",
                             map_pairs<bce_with_logits>, bce_with_logits_kink_at_zero),
                      kernel("kl_div_zero_target", "kl_div", "f32", map_pairs<kl_div_zero_target>),
                      kernel("huber_unit_offset", "huber", "f16", map_pairs<huber_unit_offset>),
                      kernel("cdist_unclamped_expansion", "cdist", "f32", cdist_unclamped_expansion,
                             nullptr, "cdist.method=expansion"),
                  });

}  // namespace
}  // namespace reference::faulty
