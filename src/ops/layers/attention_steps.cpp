#include "ops/layers/attention_steps.h"

namespace kerf {
namespace {

// A probability that is computed again can exceed 1, and beyond exp(10) it overflows f16.
constexpr double kLargestExponent = 10;
// An exp may be some ULP off as it underflows, but this far below that it gives 0.
constexpr double kUnderflowMargin = 1024;

template <class R>
R log_sum(const Bounds<R>& exponents, R Bound<R>::* corner, const R& largest) {
  R total = 0;
  for (const Bound<R>& exponent : exponents) total += real::exp(exponent.*corner - largest);
  return largest + real::log(total);
}

}  // namespace

template <class R>
KeyWeights<R>::KeyWeights(const Arithmetic<R>& m, const Bounds<R>& scores)
    : m_(m), exponents_(scores) {
  R highest = -kInfinity;
  for (const Bound<R>& score : scores) {
    top_ = real::max(top_, score.ideal);
    highest = real::max(highest, score.hi);
    if (score.is_finite()) ++keys_;
  }
  // Online, a weight is a product of up to one exp for each key.
  const R in_exps = keys_ * m.function_relative_error();
  // The subtraction, log2(e), the product with it, and a scaled maximum under FMA.
  const R in_shift = 4 * m.step.u;
  for (Bound<R>& x : exponents_) {
    if (!x.is_finite()) continue;
    x = {x.ideal - top_, x.lo - top_ - in_shift * (highest - x.lo) - in_exps,
         x.hi - top_ + in_shift * (highest - x.hi) + in_exps};
    floor_ = real::max(floor_, x.lo);
    ceiling_ = real::max(ceiling_, x.hi);
  }
  // Any shift gives the same result. The larger of floor_ and the kernel's own maximum less 1 keeps
  // every weight below e, and their sum at 1 or more.
  const R largest_shift = real::max(floor_, ceiling_ - 1);
  for (const Bound<R>& x : exponents_) {
    weights_.push_back({real::exp(x.ideal), real::exp(x.lo - largest_shift),
                        real::exp(real::min(x.hi - floor_, 1))});
    const Bound<R>& weight = weights_.back();
    lost_.push_back(absolute_error(weight.hi));
    total_ += weight.ideal;
    least_total_ += weight.lo;
    if (weight.hi > m.working.format.min_subnormal()) ++rivals_;
  }
  least_total_ = real::max(least_total_, 1);
  relative_ = relative_error();
}

template <class R>
R KeyWeights<R>::absolute_error(const R& weight) const {
  // Once in the weight itself and once in a rescaling.
  const R error = 2 * (m_.function_absolute_error(Tail::absolute) + staging_underflow(m_));
  return m_.model.tail ? error : real::min(error, kUnderflowMargin * weight);
}

template <class R>
R KeyWeights<R>::normalisation_error() const {
  const R log_keys = real::log(R(keys_));
  return 2 * keys_ * real::max(m_.step.u, m_.accumulator.u) +
         2 * m_.step.u * (real::abs(top_) + log_keys + 2) +
         m_.function_relative_error() * (log_keys + 2);
}

// Of a term weight·value, in what the sum of the weights does not share.
template <class R>
R KeyWeights<R>::relative_error() const {
  // For each key, both sums may be rescaled and added to, and the result divided.
  R error = 6 * keys_ * real::max(m_.step.u, m_.accumulator.u);
  // A running mean is multiplied out and divided again at a masked key too.
  error += 3 * (R(exponents_.size()) - keys_) * m_.step.u;
  // A weight may be computed twice, and is a factor of a matrix product.
  error += 2 * m_.function_relative_error() + (m_.as_factor(Bound<R>::exact(1)).hi - 1);
  if (m_.model.narrow_factors) error += m_.storage.u;
  if (staging_grid(m_).format != m_.step.format) error += 3 * staging_grid(m_).u;
  // exp(score - logsumexp) rounds the shift, though never to below the largest score.
  if (m_.model.conditioning) error += real::min(normalisation_error(), rivals_);
  return error * (1 + error);
}

template <class R>
Bound<R> KeyWeights<R>::combine(Line<R> values) const {
  R infinite = 0;
  bool doubtful = false;
  for (int64_t j = 0; j < values.size; ++j) {
    const Bound<R>& value = values[j];
    if (!has_weight(j) || value.is_finite()) continue;
    if (value.only_nan()) return Bound<R>::nan();
    doubtful |= !value.is_point();
    infinite += value.ideal;
  }
  if (doubtful) return Bound<R>::anything(kNaN);
  // Its weight may underflow, and a running mean subtracts it from itself.
  if (infinite != 0) return Bound<R>::exact(infinite).or_nan();
  const Bound<R> y = combine_finite(values);
  // Under FMA the largest score less itself is its rounding error, whose exp may be 0 or inf.
  const bool out_of_range = m_.step.u * real::abs(top_) > kLargestExponent;
  const bool is_excused = m_.model.excuses_cancellation();
  return is_excused && out_of_range ? y.or_nan() : y;
}

// For any centre c, the result is c + Σ weight·(value - c) / Σ weight.
template <class R>
Bound<R> KeyWeights<R>::combine_finite(Line<R> values) const {
  R centre = 0;
  for (int64_t j = 0; j < values.size; ++j) {
    if (has_weight(j)) centre += weights_[j].ideal * values[j].ideal;
  }
  centre /= total_;
  R up = 0, down = 0, weighted = 0, unweighted = 0, lost = 0;
  Bound<R> range = Bound<R>::nan();
  for (int64_t j = 0; j < values.size; ++j) {
    if (!values[j].is_finite()) continue;
    // Rounding may take the largest number to inf, which a key without weight must not pass on.
    const Bound<R> value = has_weight(j) ? m_.as_factor(values[j]) : values[j];
    const Bound<R>& weight = weights_[j];
    const R magnitude = value.magnitude();
    lost += lost_[j] * (magnitude + real::abs(centre));
    if (!has_weight(j)) continue;
    up += (value.hi > centre ? weight.hi : weight.lo) * (value.hi - centre);
    down += (value.lo < centre ? weight.hi : weight.lo) * (centre - value.lo);
    weighted += weight.hi * magnitude;
    unweighted += magnitude;
    // What a lighter key adds is within its absolute error.
    if (weight.hi > m_.working.format.min_subnormal()) range = range.joined(value);
  }
  // Until the largest score is met, every weight may be 1.
  if (m_.model.overflow && unweighted * (1 + relative_) > staging_grid(m_).max) {
    return Bound<R>::anything(centre);
  }
  lost += relative_ * real::min(weighted / least_total_, range.magnitude());
  lost += m_.cancellation_in(centre, weighted / total_);
  if (unweighted > 0) lost += 3 * keys_ * staging_underflow(m_);
  return {centre, real::max(centre - real::max(down, 0) / least_total_, range.lo) - lost,
          real::min(centre + real::max(up, 0) / least_total_, range.hi) + lost};
}

template <class R>
Bounds<R> KeyWeights<R>::probabilities() const {
  const R error = normalisation_error();
  const R least_shift = log_sum(exponents_, &Bound<R>::lo, floor_) - error;
  const R most_shift = log_sum(exponents_, &Bound<R>::hi, ceiling_) + error;
  // Below this no product of the inputs brings it back into range, and the screen's own exp gives
  // 0.
  const double vanishing = 4 * std::log(m_.working.format.min_subnormal());
  Bounds<R> p;
  for (size_t j = 0; j < exponents_.size(); ++j) {
    const Bound<R>& x = exponents_[j];
    const R ideal = weights_[j].ideal / total_;
    if (x.hi - least_shift > kLargestExponent) {
      p.push_back(Bound<R>::anything(ideal));
      continue;
    }
    const bool vanishes = x.hi - least_shift < vanishing;
    const R most = vanishes ? R(0) : real::exp(x.hi - least_shift), lost = absolute_error(most);
    const R least = real::min(real::exp(x.lo - most_shift), most);
    p.push_back(m_.handed_on({real::min(ideal, most), real::max(least - lost, 0), most + lost}));
  }
  return p;
}

#define KERF_INSTANTIATE(R) template class KeyWeights<R>;
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
