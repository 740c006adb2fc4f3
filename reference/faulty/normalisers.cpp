// Each of these works in double, so that its one slip is all that is wrong with it.
#include <numeric>

#include "kernels/layer_norm.h"
#include "kernels/wide_rows.h"

namespace reference::faulty {
namespace {

using Row = std::span<const float>;

double eps_of(const KerfCall* call) { return kerf_attr(call, "eps")->real; }

// Clamps the argument of exp, as a fast exp would, but so early that the tail of the row counts.
void log_softmax_clamps_scores(Row x, std::span<float> y) {
  const std::vector<double> z = shifted(x);
  double total = 0;
  for (const double score : z) total += std::exp(std::max(score, -10.0));
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<float>(z[i] - std::log(total));
}

void entmax15_in_rounds(Row x, std::span<float> y, int rounds) {
  const std::vector<double> z = shifted(x);
  const auto weight = [](double score, double tau) {
    return std::pow(std::max((score / 2) - tau, 0.0), 2);
  };
  const auto total_at = [&](double tau) {
    double total = 0;
    for (const double score : z) total += weight(score, tau);
    return total;
  };
  double low = -1;
  for (int round = 1; round <= rounds; ++round) {
    if (const double middle = low + std::ldexp(1.0, -round); total_at(middle) >= 1) low = middle;
  }
  const double total = total_at(low);
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<float>(weight(z[i], low) / total);
}

void entmax15_converged(Row x, std::span<float> y) { entmax15_in_rounds(x, y, 50); }

void entmax15_stops_early(Row x, std::span<float> y) { entmax15_in_rounds(x, y, 12); }

// Softmax's backward pass, where this op's needs the roots of the weights.
void entmax15_softmax_gradient(Row x, Row dy, std::span<float> dx) {
  entmax15_converged(x, dx);
  const double weighted = wide_dot<float>(dx, dy);
  for (size_t i = 0; i < x.size(); ++i) dx[i] = static_cast<float>(dx[i] * (dy[i] - weighted));
}

// `scale_of` takes the sum of squares, the row's length and eps.
template <double (*scale_of)(double, size_t, double)>
KerfStatus scale_rows(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  const Input<float> gamma(call->inputs[call->num_inputs - 1]);
  for (size_t r = 0; r < x.rows(); ++r) {
    const double scale = scale_of(wide_dot(x.row(r), x.row(r)), x.cols(), eps_of(call));
    for (size_t i = 0; i < x.cols(); ++i) {
      y.row(r)[i] = static_cast<float>(x.row(r)[i] * scale * (call->num_inputs > 1 ? gamma[i] : 1));
    }
  }
  return KERF_OK;
}

double inverse_rms(double squares, size_t count, double eps) {
  return 1 / std::sqrt((squares / static_cast<double>(count)) + eps);
}

double eps_outside_root(double squares, size_t count, double eps) {
  return 1 / (std::sqrt(squares / static_cast<double>(count)) + eps);
}

// Long rows are padded with zeros to whole vectors, and the padding is counted.
double counts_padding(double squares, size_t count, double eps) {
  return inverse_rms(squares, count > 64 ? (count + 7) / 8 * 8 : count, eps);
}

// An estimate of 9 bits and one Newton step, which give 17.
double rough_rsqrt(double squares, size_t count, double eps) {
  const double exact = inverse_rms(squares, count, eps);
  if (!(exact > 0)) return exact;
  int exponent = 0;
  const double fraction = std::frexp(exact, &exponent);
  const double estimate = std::ldexp(std::floor(fraction * 512), exponent - 9);
  return estimate * (1.5 - (0.5 * (estimate / exact) * (estimate / exact)));
}

double adds_eps(double squares, size_t /*count*/, double eps) {
  return 1 / (std::sqrt(squares) + eps);
}

struct Moments {
  double mean, variance;
};

Moments exact_moments(Row x) {
  const auto count = static_cast<double>(x.size());
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / count;
  double squares = 0;
  for (const float value : x) squares += (value - mean) * (value - mean);
  return {mean, squares / count};
}

// E[x²] - E[x]², which cancels when the mean is large against the spread.
Moments one_pass_moments(Row x) {
  const Moments exact = exact_moments(x);
  if (!has_moderate_scale(x) || !std::isfinite(exact.mean)) return exact;
  const auto mean = static_cast<float>(exact.mean);
  const auto mean_square = static_cast<float>(wide_dot(x, x) / static_cast<double>(x.size()));
  return {mean, std::max(mean_square - (mean * mean), 0.0F)};
}

// The n - 1 that belongs to the running variance only.
Moments unbiased_moments(Row x) {
  const auto [mean, variance] = exact_moments(x);
  const auto count = static_cast<double>(x.size());
  return {mean, variance * count / std::max(count - 1, 1.0)};
}

// Adds up the variances of tiles of 32, and forgets that their means differ.
Moments tiled_moments(Row x) {
  double squares = 0;
  for (size_t first = 0; first < x.size(); first += 32) {
    const Row tile = x.subspan(first, std::min<size_t>(32, x.size() - first));
    squares += exact_moments(tile).variance * static_cast<double>(tile.size());
  }
  const Moments exact = exact_moments(x);
  if (!has_moderate_scale(x)) return exact;
  return {exact.mean, squares / static_cast<double>(x.size())};
}

template <Moments (*moments_of)(Row)>
KerfStatus group_norm(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Input<float> gamma(call->inputs[1]);
  const Input<float> beta(call->inputs[2]);
  const Output<float> y(call->outputs[0]);
  const size_t length = extent(call->inputs[0], 2);
  const size_t size =
      gamma.size() / static_cast<size_t>(kerf_attr(call, "groups")->integer) * length;
  for (size_t first = 0; first < x.size(); first += size) {
    const auto [mean, variance] = moments_of(x.all().subspan(first, size));
    for (size_t i = first; i < first + size; ++i) {
      const size_t c = i / length % gamma.size();
      y[i] = static_cast<float>(((x[i] - mean) / std::sqrt(variance + eps_of(call)) * gamma[c]) +
                                beta[c]);
    }
  }
  return KERF_OK;
}

template <Moments (*moments_of)(Row)>
KerfStatus batch_norm(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Input<float> gamma(call->inputs[1]);
  const Input<float> beta(call->inputs[2]);
  const Input<float> mean(call->inputs[3]);
  const Input<float> variance(call->inputs[4]);
  const Output<float> y(call->outputs[0]);
  const size_t length = extent(call->inputs[0], 2);
  const bool training = kerf_attr(call, "training")->integer != 0;
  std::vector<std::vector<float>> channels(gamma.size());
  for (size_t i = 0; i < x.size(); ++i) channels[i / length % gamma.size()].push_back(x[i]);
  std::vector<Moments> moments;
  for (size_t c = 0; c < gamma.size() && x.size() > 0; ++c) {
    moments.push_back(training ? moments_of(channels[c]) : Moments{mean[c], variance[c]});
  }
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t c = i / length % gamma.size();
    const double z = (x[i] - moments[c].mean) / std::sqrt(moments[c].variance + eps_of(call));
    y[i] = static_cast<float>((z * gamma[c]) + beta[c]);
  }
  return KERF_OK;
}

const Offers kNormalisersOffers(
    Kind::faulty,
    {
        kernel("log_softmax_clamps_scores", "log_softmax", "f32",
               map_rows<float, log_softmax_clamps_scores>),
        kernel("entmax15_stops_early", "entmax15", "f32", map_rows<float, entmax15_stops_early>),
        kernel("entmax15_softmax_gradient", "entmax15", "f32", map_rows<float, entmax15_converged>,
               differentiate_rows<float, entmax15_softmax_gradient>),
        kernel("rms_norm_eps_outside_root", "rms_norm", "f32", scale_rows<eps_outside_root>),
        kernel("rms_norm_counts_padding", "rms_norm", "f32", scale_rows<counts_padding>),
        kernel("rms_norm_rough_rsqrt", "rms_norm", "f32", scale_rows<rough_rsqrt>),
        kernel("l2_normalize_adds_eps", "l2_normalize", "f32", scale_rows<adds_eps>),
        kernel("group_norm_one_pass_variance", "group_norm", "f32", group_norm<one_pass_moments>),
        kernel("group_norm_merges_tiles", "group_norm", "f32", group_norm<tiled_moments>),
        kernel("batch_norm_one_pass_variance", "batch_norm", "f32", batch_norm<one_pass_moments>),
        kernel("batch_norm_unbiased_variance", "batch_norm", "bf16", batch_norm<unbiased_moments>),
    });

}  // namespace
}  // namespace reference::faulty
