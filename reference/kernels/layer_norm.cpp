#include "kernels/layer_norm.h"

#include <cmath>

#include "kernels/arrays.h"
#include "kernels/calls.h"

namespace reference {
namespace {

template <class Work>
struct Standardized {
  Array<Work> values;
  Work deviation;
};

template <class Work, class Real>
Standardized<Work> standardize(std::span<const Real> x, double eps) {
  Array<Work> values = as_array(x).template cast<Work>();
  // The second pass removes the first mean's rounding error, so a constant row centres to zero.
  for (int pass = 0; pass < 2; ++pass) values -= values.mean();
  const Work deviation = std::sqrt(values.square().mean() + static_cast<Work>(eps));
  values /= deviation;
  return {std::move(values), deviation};
}

// Returns whether every step stayed finite.
template <class Work, class Real>
bool normalize(std::span<const Real> x, std::span<const Real> gamma, std::span<const Real> beta,
               double eps, std::span<Real> y) {
  const Standardized<Work> row = standardize<Work>(x, eps);
  as_array(y) =
      ((row.values * as_array(gamma).template cast<Work>()) + as_array(beta).template cast<Work>())
          .template cast<Real>();
  return std::isfinite(row.deviation) && as_array(y).allFinite();
}

template <class Real>
KerfStatus layer_norm_forward(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> beta(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  const double eps = kerf_attr(call, "eps")->real;
  if (x.cols() == 0) return KERF_OK;
  for (size_t r = 0; r < x.rows(); ++r) {
    const bool done = has_moderate_scale(x.row(r)) &&
                      normalize<Real>(x.row(r), gamma.all(), beta.all(), eps, y.row(r));
    if (!done) normalize<Wide<Real>>(x.row(r), gamma.all(), beta.all(), eps, y.row(r));
  }
  return KERF_OK;
}

template <class Real>
KerfStatus layer_norm_backward(KerfCall* call) {
  using Work = Wide<Real>;
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dgamma(call->input_grads[1]);
  const Output<Real> dbeta(call->input_grads[2]);
  const double eps = kerf_attr(call, "eps")->real;
  if (x.cols() == 0) return KERF_OK;

  const Array<Work> scale = as_array(gamma.all()).template cast<Work>();
  Array<Work> gamma_total = Array<Work>::Zero(scale.size());
  Array<Work> beta_total = gamma_total;
  for (size_t r = 0; r < x.rows(); ++r) {
    const Standardized<Work> row = standardize<Work>(x.row(r), eps);
    Array<Work> gradient = as_array(dy.row(r)).template cast<Work>();
    beta_total += gradient;
    gamma_total += gradient * row.values;

    // Standardizing removes the components along the constant row and along the row itself.
    gradient *= scale;
    gradient -= gradient.mean();
    gradient -= row.values * (gradient * row.values).mean();
    gradient /= row.deviation;
    as_array(dx.row(r)) = gradient.template cast<Real>();
  }
  as_array(dgamma.all()) = gamma_total.template cast<Real>();
  as_array(dbeta.all()) = beta_total.template cast<Real>();
  return KERF_OK;
}

}  // namespace

template <class Real>
bool has_moderate_scale(std::span<const Real> x) {
  // Deviations go down to 2^-24 of the largest entry, and float's squares down to 2^-126.
  constexpr Real kLimit = 0x1p30;
  const Real largest = as_array(x).abs().maxCoeff();
  return largest > 1 / kLimit && largest < kLimit;
}

template bool has_moderate_scale(std::span<const float>);

KerfStatus layer_norm_forward(KerfCall* call) {
  return dispatch(call, layer_norm_forward<float>, layer_norm_forward<double>);
}

KerfStatus layer_norm_backward(KerfCall* call) {
  return dispatch(call, layer_norm_backward<float>, layer_norm_backward<double>);
}

const Offers kLayerNormOffers(Kind::correct, {
                                                 offer("layer_norm", "1--:1", kFloats,
                                                       layer_norm_forward, layer_norm_backward),
                                             });

}  // namespace reference
