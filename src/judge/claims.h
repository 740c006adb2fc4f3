#pragma once

#include "ops/op.h"

// What a target promises about an elementwise op as a whole, in place of the derived bound.
namespace kerf {

template <class R>
void open_outside_domain(const Op& op, const Evaluation<R>& e, BoundTensor<R>& results) {
  const Model& model = e.m.model;
  if ((model.domain_low == -kInfinity && model.domain_high == kInfinity) || !op.is_elementwise())
    return;
  for (int64_t i = 0; i < results.size(); ++i) {
    const R& x = e.in[0][i].ideal;
    if (x < model.domain_low || x > model.domain_high)
      results[i] = Bound<R>::anything(results[i].ideal);
  }
}

// The stored numbers within the claim. It counts the final rounding, so its ends round inwards.
template <class R>
Bound<R> claimed_bound(const Model& model, const FloatFormat& format, const Bound<R>& derived) {
  const double lean = 1 + (model.scale - 1) * 0x1p-40;
  R reach = R(format.ulp(static_cast<double>(derived.ideal) * lean)) * model.claimed_ulps;
  // The screen's own error is a share of the derived allowance, however small the claim.
  R allowance = derived.is_finite() ? (derived.hi - derived.lo) / 2 : R(0);
  // What these two add to it is not lost by the screen, and is no part of the claim.
  if (model.conditioning || (model.tail && !model.approximate))
    allowance = real::min(allowance, R(format.ulp(static_cast<double>(derived.ideal))) * 32);
  reach += (model.scale - 1) * real::max(reach, allowance);
  double low = real::round_to(format, derived.ideal - reach);
  double high = real::round_to(format, derived.ideal + reach);
  if (std::isfinite(low) && low < derived.ideal - reach) low = format.above(low);
  if (std::isfinite(high) && high > derived.ideal + reach) high = format.below(high);
  return {derived.ideal, low, high, derived.may_nan};
}

template <class R>
void apply_claims(const Op& op, const Evaluation<R>& e, BoundTensor<R>& y) {
  const Model& model = e.m.model;
  const bool claimed = model.claimed_ulps > 0 && op.is_elementwise() && is_float(y.dtype);
  for (int64_t i = 0; claimed && i < y.size(); ++i) {
    if (y[i].is_point() || !real::isfinite(y[i].ideal)) continue;
    bool flushed = false;
    for (size_t input = 0; input < op.inputs.size(); ++input) {
      const R size = real::abs(e.in[input][i].ideal);
      flushed |= model.flush && size > 0 && size < e.m.storage.min_normal;
    }
    const Bound<R> promised = claimed_bound(model, format_of(y.dtype), y[i]);
    y[i] = flushed ? promised.joined(y[i]) : promised;
  }
  open_outside_domain(op, e, y);
}

}  // namespace kerf
