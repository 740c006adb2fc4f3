// Ops that divide each row by a norm of it. Squares are taken in the wide type, where they all fit.
#include <algorithm>
#include <cmath>

#include "kernels/wide_rows.h"

namespace reference {
namespace {

template <class Real>
Wide<Real> root_mean_square(std::span<const Real> x, double eps) {
  return std::sqrt((wide_dot(x, x) / static_cast<Wide<Real>>(x.size())) + eps);
}

template <class Real>
KerfStatus rms_norm(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Output<Real> y(call->outputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) {
    const Wide<Real> root = root_mean_square(x.row(r), kerf_attr(call, "eps")->real);
    for (size_t i = 0; i < x.cols(); ++i) {
      y.row(r)[i] = static_cast<Real>(x.row(r)[i] / root * gamma[i]);
    }
  }
  return KERF_OK;
}

template <class Real>
KerfStatus rms_norm_gradient(KerfCall* call) {
  using Work = Wide<Real>;
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dgamma(call->input_grads[1]);
  std::vector<Work> totals(x.cols());
  for (size_t r = 0; r < x.rows(); ++r) {
    const Work root = root_mean_square(x.row(r), kerf_attr(call, "eps")->real);
    Work along = 0;
    for (size_t i = 0; i < x.cols(); ++i) {
      const Work share = x.row(r)[i] / root * dy.row(r)[i];
      totals[i] += share;
      along += share * gamma[i] / static_cast<Work>(x.cols());
    }
    for (size_t i = 0; i < x.cols(); ++i) {
      const Work direct = static_cast<Work>(dy.row(r)[i]) * gamma[i];
      dx.row(r)[i] = static_cast<Real>((direct - (x.row(r)[i] / root * along)) / root);
    }
  }
  for (size_t i = 0; i < x.cols(); ++i) dgamma[i] = static_cast<Real>(totals[i]);
  return KERF_OK;
}

// y = x · gain / max(norm(x) + offset, floor)
struct Rescaling {
  double gain, offset, floor;
};

Rescaling rescaling_of(const KerfCall* call) {
  const double eps = kerf_attr(call, "eps")->real;
  const KerfAttr* limit = kerf_attr(call, "max_norm");
  return limit == nullptr ? Rescaling{1, 0, eps} : Rescaling{limit->real, eps, limit->real};
}

template <class Real>
KerfStatus rescale(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  const auto [gain, offset, floor] = rescaling_of(call);
  for (size_t r = 0; r < x.rows(); ++r) {
    const Wide<Real> norm = std::sqrt(wide_dot(x.row(r), x.row(r)));
    const Wide<Real> factor = gain / std::max<Wide<Real>>(norm + offset, floor);
    for (size_t i = 0; i < x.cols(); ++i) y.row(r)[i] = static_cast<Real>(x.row(r)[i] * factor);
  }
  return KERF_OK;
}

template <class Real>
KerfStatus rescale_gradient(KerfCall* call) {
  using Work = Wide<Real>;
  const Input<Real> x(call->inputs[0]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const auto [gain, offset, floor] = rescaling_of(call);
  for (size_t r = 0; r < x.rows(); ++r) {
    const Work norm = std::sqrt(wide_dot(x.row(r), x.row(r)));
    const Work divisor = std::max<Work>(norm + offset, floor);
    const Work along = divisor > floor ? wide_dot(x.row(r), dy.row(r)) / (norm * divisor) : 0;
    for (size_t i = 0; i < x.cols(); ++i) {
      dx.row(r)[i] = static_cast<Real>((dy.row(r)[i] - (x.row(r)[i] * along)) * gain / divisor);
    }
  }
  return KERF_OK;
}

KerfKernel offer_rescaling(const char* op) {
  return offer(op, "1:1", kFloats, in_either<rescale<float>, rescale<double>>,
               in_either<rescale_gradient<float>, rescale_gradient<double>>, "max.nan=propagate");
}

const Offers kNormsOffers(Kind::correct,
                          {
                              offer("rms_norm", "1-:1", kFloats,
                                    in_either<rms_norm<float>, rms_norm<double>>,
                                    in_either<rms_norm_gradient<float>, rms_norm_gradient<double>>),
                              offer_rescaling("l2_normalize"),
                              offer_rescaling("clip_by_norm"),
                          });

}  // namespace
}  // namespace reference
