// Ops that divide by a spread or a norm, in working precision.
#include <array>
#include <numeric>

#include "kernels/wide_rows.h"

namespace reference::honest {
namespace {

template <class Real>
using Row = std::span<const Real>;

template <class Real>
Real attribute(const KerfCall* call, const char* name) {
  return static_cast<Real>(kerf_attr(call, name)->real);
}

template <class Real>
struct Moments {
  Real mean = 0;
  Real variance = 0;
};

template <class Real>
Moments<Real> by_welford(Row<Real> x) {
  Real mean = 0;
  Real squares = 0;
  Real count = 0;
  for (const Real value : x) {
    const Real step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }
  return {mean, squares / count};
}

template <class Real>
Real sum_in_lanes(Row<Real> x, auto term) {
  std::array<Real, 8> lanes{};
  for (size_t i = 0; i < x.size(); ++i) lanes[i % lanes.size()] += term(x[i]);
  return std::accumulate(lanes.begin(), lanes.end(), Real{0});
}

template <class Real>
Moments<Real> by_two_passes(Row<Real> x) {
  const Real share = 1 / static_cast<Real>(x.size());
  const Real mean = sum_in_lanes(x, [](Real v) { return v; }) * share;
  return {mean, sum_in_lanes(x, [&](Real v) { return (v - mean) * (v - mean); }) * share};
}

template <class Real>
Real in_steps(Real x, Real mean, Real scale, Real gamma, Real beta) {
  return ((x - mean) * scale * gamma) + beta;
}

template <class Real>
Real with_folded_bias(Real x, Real mean, Real scale, Real gamma, Real beta) {
  const Real gain = scale * gamma;
  return std::fma(x, gain, beta - (mean * gain));
}

// The number of entries in each row of layer_norm or group of group_norm, and in each channel.
struct Grouping {
  size_t size, length;
};

Grouping grouping_of(const KerfCall* call) {
  const DLTensor& x = call->inputs[0];
  if (x.ndim == 2) return {extent(x, 1), 1};
  const auto groups = static_cast<size_t>(kerf_attr(call, "groups")->integer);
  return {extent(x, 1) / groups * extent(x, 2), extent(x, 2)};
}

template <class Real, Moments<Real> (*moments)(Row<Real>),
          Real (*affine)(Real, Real, Real, Real, Real)>
KerfStatus standardize(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> beta(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  const auto [size, length] = grouping_of(call);
  for (size_t first = 0; first < x.size(); first += size) {
    const auto [mean, variance] = moments(x.all().subspan(first, size));
    const Real scale = 1 / std::sqrt(variance + attribute<Real>(call, "eps"));
    for (size_t i = first; i < first + size; ++i) {
      const size_t c = i / length % gamma.size();
      y[i] = affine(x[i], mean, scale, gamma[c], beta[c]);
    }
  }
  return KERF_OK;
}

// From the sums of g and of g·x, so that dx is one affine function of g and x.
template <class Real>
KerfStatus folded_gradient(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dgamma(call->input_grads[1]);
  const Output<Real> dbeta(call->input_grads[2]);
  for (size_t c = 0; c < gamma.size(); ++c) dgamma[c] = dbeta[c] = 0;
  const auto [size, length] = grouping_of(call);
  for (size_t first = 0; first < x.size(); first += size) {
    const auto [mean, variance] = by_two_passes(x.all().subspan(first, size));
    const Real scale = 1 / std::sqrt(variance + attribute<Real>(call, "eps"));
    Real sum_g = 0;
    Real sum_gx = 0;
    for (size_t i = first; i < first + size; ++i) {
      const size_t c = i / length % gamma.size();
      sum_g += dy[i] * gamma[c];
      sum_gx += dy[i] * gamma[c] * x[i];
      dgamma[c] += dy[i] * ((x[i] * scale) - (mean * scale));
      dbeta[c] += dy[i];
    }
    const Real slope = ((sum_g * mean) - sum_gx) * scale * scale * scale / static_cast<Real>(size);
    const Real bias = (-slope * mean) - (sum_g * scale / static_cast<Real>(size));
    for (size_t i = first; i < first + size; ++i) {
      dx[i] = (scale * dy[i] * gamma[i / length % gamma.size()]) + (slope * x[i]) + bias;
    }
  }
  return KERF_OK;
}

template <class Real>
KerfStatus batch_norm_folded(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> beta(call->inputs[2]);
  const Input<Real> mean(call->inputs[3]);
  const Input<Real> variance(call->inputs[4]);
  const Output<Real> y(call->outputs[0]);
  const size_t length = extent(call->inputs[0], 2);
  std::vector<std::vector<Real>> channels(gamma.size());
  for (size_t i = 0; i < x.size(); ++i) channels[i / length % gamma.size()].push_back(x[i]);
  std::vector<Moments<Real>> moments(gamma.size());
  for (size_t c = 0; c < gamma.size(); ++c) {
    const bool training = kerf_attr(call, "training")->integer != 0;
    moments[c] = training ? by_welford<Real>(channels[c]) : Moments<Real>{mean[c], variance[c]};
  }
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t c = i / length % gamma.size();
    const Real scale = 1 / std::sqrt(moments[c].variance + attribute<Real>(call, "eps"));
    y[i] = with_folded_bias(x[i], moments[c].mean, scale, gamma[c], beta[c]);
  }
  return KERF_OK;
}

template <class Real>
Real sum_of_squares(Row<Real> x) {
  return sum_in_lanes(x, [](Real v) { return v * v; });
}

template <class Real>
Real inverse_rms(const KerfCall* call, Row<Real> x) {
  const Real mean_square = sum_of_squares(x) / static_cast<Real>(x.size());
  return 1 / std::sqrt(mean_square + attribute<Real>(call, "eps"));
}

// Llama's form goes back to the storage type before it multiplies by gamma.
template <class Real, bool kLlama>
KerfStatus rms_norm(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Output<Real> y(call->outputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) {
    const Real scale = inverse_rms(call, x.row(r));
    for (size_t i = 0; i < x.cols(); ++i) {
      const Real z = x.row(r)[i] * scale;
      y.row(r)[i] = (kLlama ? static_cast<Real>(round_to(call->inputs[0].dtype, z)) : z) * gamma[i];
    }
  }
  return KERF_OK;
}

// As autograd has it, through the cube of the scale.
template <class Real>
KerfStatus rms_norm_gradient(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dgamma(call->input_grads[1]);
  for (Real& total : dgamma.all()) total = 0;
  for (size_t r = 0; r < x.rows(); ++r) {
    const Real scale = inverse_rms(call, x.row(r));
    Real by_scale = 0;
    for (size_t i = 0; i < x.cols(); ++i) {
      by_scale += dy.row(r)[i] * gamma[i] * x.row(r)[i];
      dgamma[i] += dy.row(r)[i] * (x.row(r)[i] * scale);
    }
    const Real by_square = by_scale * (scale * scale * scale) / -2 / static_cast<Real>(x.cols());
    for (size_t i = 0; i < x.cols(); ++i) {
      dx.row(r)[i] = (dy.row(r)[i] * gamma[i] * scale) + (by_square * 2 * x.row(r)[i]);
    }
  }
  return KERF_OK;
}

// The floor is put on the sum of squares, which fmax takes over a NaN.
template <class Real>
KerfStatus l2_normalize_rsqrt(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  const Real eps = attribute<Real>(call, "eps");
  for (size_t r = 0; r < x.rows(); ++r) {
    const Real scale = 1 / std::sqrt(std::fmax(sum_of_squares(x.row(r)), eps * eps));
    for (size_t i = 0; i < x.cols(); ++i) y.row(r)[i] = x.row(r)[i] * scale;
  }
  return KERF_OK;
}

template <class Real>
KerfStatus clip_by_norm_branch(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  const Real limit = attribute<Real>(call, "max_norm");
  for (size_t r = 0; r < x.rows(); ++r) {
    const Real norm = std::sqrt(sum_of_squares(x.row(r))) + attribute<Real>(call, "eps");
    const Real factor = norm > limit ? limit / norm : 1;
    for (size_t i = 0; i < x.cols(); ++i) y.row(r)[i] = x.row(r)[i] * factor;
  }
  return KERF_OK;
}

constexpr KerfFunction kWelford =
    in_either<standardize<float, by_welford, in_steps>, standardize<double, by_welford, in_steps>>;
constexpr KerfFunction kFolded = in_either<standardize<float, by_two_passes, with_folded_bias>,
                                           standardize<double, by_two_passes, with_folded_bias>>;
constexpr KerfFunction kFoldedGradient = in_either<folded_gradient<float>, folded_gradient<double>>;

const Offers kOffers(
    Kind::honest,
    {
        kernel("layer_norm_welford", "layer_norm", kFloats, kWelford),
        kernel("layer_norm_folded_bias", "layer_norm", kFloats, kFolded, kFoldedGradient),
        kernel("group_norm_welford", "group_norm", kFloats, kWelford),
        kernel("group_norm_folded_bias", "group_norm", kFloats, kFolded, kFoldedGradient),
        kernel("batch_norm_folded_bias", "batch_norm", kFloats,
               in_either<batch_norm_folded<float>, batch_norm_folded<double>>),
        kernel("rms_norm_lanes", "rms_norm", kFloats,
               in_either<rms_norm<float, false>, rms_norm<double, false>>,
               in_either<rms_norm_gradient<float>, rms_norm_gradient<double>>),
        kernel("rms_norm_llama", "rms_norm", kFloats,
               in_either<rms_norm<float, true>, rms_norm<double, true>>, nullptr, "rounding=op"),
        kernel("l2_normalize_rsqrt", "l2_normalize", kFloats,
               in_either<l2_normalize_rsqrt<float>, l2_normalize_rsqrt<double>>),
        kernel("clip_by_norm_branch", "clip_by_norm", kFloats,
               in_either<clip_by_norm_branch<float>, clip_by_norm_branch<double>>),
    });

}  // namespace
}  // namespace reference::honest
