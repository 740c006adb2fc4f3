#include "numeric/exponentials.h"

namespace kerf {
namespace {

// Σ exp(x - max) over one corner of a row's box of inputs.
template <class R>
struct ShiftedSum {
  ShiftedSum(Line<R> x, R Bound<R>::* corner, int64_t skip = -1) : terms(x.size) {
    for (int64_t i = 0; i < x.size; ++i) {
      if (i != skip && x[i].*corner > max) {
        max = x[i].*corner;
        top = i;
      }
    }
    for (int64_t i = 0; i < x.size && top >= 0; ++i) {
      if (i == skip) continue;
      terms[i] = i == top ? R(1) : real::exp(x[i].*corner - max);
      if (i != top) others += terms[i];
    }
  }

  R total() const { return others + 1; }
  R log_total() const { return real::isfinite(max) ? max + real::log1p(others) : max; }

  std::vector<R> terms;
  R max = -kInfinity;
  int64_t top = -1;
  R others = 0;  // the terms but the top one, which is 1
};

template <class R>
bool all_points(Line<R> x) {
  for (int64_t i = 0; i < x.size; ++i) {
    if (!x[i].is_point()) return false;
  }
  return true;
}

// Each entry's probability with itself at the corner `own` and all the others at `others`.
template <class R>
std::vector<R> extreme_shares(Line<R> x, R Bound<R>::* own, R Bound<R>::* others) {
  const ShiftedSum<R> all(x, others);
  std::vector<R> shares(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    if (x[i].*own == -kInfinity) continue;
    if (i == all.top) {
      const ShiftedSum<R> rest(x, others, i);
      shares[i] = 1 / (1 + rest.total() * real::exp(rest.max - x[i].*own));
    } else {
      shares[i] = 1 / (1 + (all.total() - all.terms[i]) * real::exp(all.max - x[i].*own));
    }
    if (real::isnan(shares[i])) shares[i] = 1;  // the entry and the others both reach +inf
  }
  return shares;
}

// The exact range of softmax over the box of inputs.
template <class R>
Bounds<R> exact_softmax(Line<R> x, const ShiftedSum<R>& ideal) {
  Bounds<R> p(x.size);
  for (int64_t i = 0; i < x.size; ++i) p[i] = Bound<R>::exact(ideal.terms[i] / ideal.total());
  if (all_points(x)) return p;
  const std::vector<R> least = extreme_shares(x, &Bound<R>::lo, &Bound<R>::hi);
  const std::vector<R> most = extreme_shares(x, &Bound<R>::hi, &Bound<R>::lo);
  for (int64_t i = 0; i < x.size; ++i) p[i] = p[i].joined({0, least[i], most[i]});
  return p;
}

// Errors are kept as radii: a radius r stands for a factor between exp(-r) and exp(r).
template <class R>
R radius_of(const R& relative_error) {
  return relative_error / (1 - relative_error);
}

template <class R>
R factor_of(const R& radius) {
  return radius < 0.25 ? 1 / (1 - radius) : real::exp(radius);
}

// What a kernel may lose in the terms exp(x - max) and in their sum.
template <class R>
class TermErrors {
 public:
  TermErrors(const Arithmetic<R>& m, Line<R> x, const Bounds<R>& p)
      : x_(x),
        // The subtraction, the constant log2(e) and the product with it.
        shift_(3 * radius_of(m.step.u)),
        one_exp_(radius_of(m.function_relative_error()) + radius_of(m.step.u)),
        absolute_(m.function_absolute_error(Tail::absolute)) {
    const R lost_per_term = absolute_ + (m.model.flush ? m.step.min_normal : R(0));
    double weighted = 0;
    for (int64_t i = 0; i < x.size; ++i) {
      max_ = real::max(max_, x[i].hi);
      if (x[i].hi > -kInfinity) ++weighted;
    }
    R mean_factor = 0;
    R weight = 0;
    for (int64_t i = 0; i < x.size; ++i) {
      if (p[i].hi == 0) continue;
      // Online, a term is rescaled once for each larger term that follows it.
      mean_factor += p[i].hi * factor_of(radius(i, weighted));
      weight += p[i].hi;
    }
    const R lost_terms = m.model.tail ? R(x.size) : R(weighted - 1);
    const R additions = (weighted - 1) * radius_of(m.accumulator.u);
    sum_factor_ = (1 + mean_factor - weight + lost_terms * lost_per_term) * factor_of(additions);
  }

  // For term i as a product of `exps` exponentials. The largest term is only ever one.
  R radius(int64_t i, double exps) const {
    if (x_[i].lo == max_) return one_exp_;
    // Terms below exp(-12000) are zero in every format, whatever their error.
    return shift_ * real::min(R(12000), max_ - x_[i].lo) + exps * one_exp_;
  }
  const R& max() const { return max_; }
  const R& absolute() const { return absolute_; }
  const R& sum_factor() const { return sum_factor_; }

 private:
  Line<R> x_;
  R shift_, one_exp_, absolute_;
  R max_ = -kInfinity;
  R sum_factor_;
};

// What a kernel may lose in log Σ exp(x - max), for inputs that can move it by `width`.
template <class R>
R log_of_sum_error(const Arithmetic<R>& m, Line<R> x, const ShiftedSum<R>& ideal, const R& width) {
  const R in_sum = real::log(TermErrors<R>(m, x, exact_softmax(x, ideal)).sum_factor());
  const R log_of_sum = real::log1p(ideal.others) + width + in_sum;
  const R in_log = m.function_relative_error() * real::min(log_of_sum, real::log(R(x.size)) + 1) +
                   m.function_absolute_error(Tail::absolute);
  // Near 1 the logarithm is the sum less 1, which cancels.
  return in_sum + m.step.u + in_log + m.model.cancellation;
}

}  // namespace

template <class R>
Bounds<R> softmax(const Arithmetic<R>& m, Line<R> x) {
  Bounds<R> y = exact_softmax(x, ShiftedSum<R>(x, &Bound<R>::ideal));
  const TermErrors<R> errors(m, x, y);
  // The sum's own rounding, and a division's two.
  const R division = 3 * radius_of(m.step.u) +
                     (m.model.approximate ? radius_of(m.function_relative_error()) : R(0));
  // exp(x - logsumexp(x)) rounds the shift itself, at the size of the largest entry.
  const R common_shift =
      m.model.conditioning ? m.step.u * (real::abs(errors.max()) + real::log(R(x.size))) : R(0);
  bool may_nan = false;
  for (int64_t i = 0; i < x.size; ++i) may_nan |= x[i].may_nan;
  for (int64_t i = 0; i < x.size; ++i) {
    y[i].may_nan = may_nan;
    if (x[i].hi == -kInfinity && !m.model.tail) continue;
    // A numerator that was saved with its block is rescaled once.
    const R factor = factor_of(errors.radius(i, 2) + division + common_shift) * errors.sum_factor();
    const R absolute = errors.absolute() + m.step.tiny;
    y[i].lo = real::max(R(0), y[i].lo / factor - absolute);
    // No term exceeds the sum that it is part of, but for being computed twice.
    const R ceiling = factor_of(2 * errors.radius(i, 2) + division);
    y[i].hi = real::min(ceiling, y[i].hi == 0 ? absolute : y[i].hi * factor + absolute);
    // The sum is at least 1, so a term that is flushed has a result that would be.
    y[i] = m.settled(y[i], m.step);
  }
  return y;
}

template <class R>
Bounds<R> log_softmax(const Arithmetic<R>& m, Line<R> x) {
  const ShiftedSum<R> ideal(x, &Bound<R>::ideal);
  const bool points = all_points(x);
  const ShiftedSum<R> least = points ? ideal : ShiftedSum<R>(x, &Bound<R>::lo);
  const ShiftedSum<R> most = points ? ideal : ShiftedSum<R>(x, &Bound<R>::hi);
  const R at_ideal = real::log1p(ideal.others);
  const R at_least = real::log1p(least.others), at_most = real::log1p(most.others);
  R lost = log_of_sum_error(m, x, ideal, (most.max - least.max) + (at_most - at_least));
  if (keeps_certainty(m) && points && ideal.others < m.working.min_normal) {
    lost = ideal.others + R(x.size - 1) * m.function_absolute_error(Tail::relative);
  }
  // x - logsumexp(x) rounds the shift itself, at the size of the largest entry, which cancels.
  if (m.model.excuses_cancellation()) lost += 2 * m.step.u * (real::abs(most.max) + at_most);
  Bounds<R> y(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    const R lo = (x[i].lo - most.max) - at_most;
    const R hi = real::min((x[i].hi - least.max) - at_least, 0);
    // Both subtractions; and in base 2, two constants and the products with them.
    y[i] = m.rounded({(x[i].ideal - ideal.max) - at_ideal, lo - lost, hi + lost}, 6);
  }
  return y;
}

template <class R>
Bound<R> logsumexp(const Arithmetic<R>& m, Line<R> x) {
  bool may_nan = false;
  for (int64_t i = 0; i < x.size; ++i) {
    if (x[i].only_nan()) return Bound<R>::nan();
    may_nan |= x[i].may_nan;
  }
  const ShiftedSum<R> ideal(x, &Bound<R>::ideal);
  Bound<R> y = Bound<R>::exact(ideal.log_total());
  if (!all_points(x)) {
    y = y.joined({0, ShiftedSum<R>(x, &Bound<R>::lo).log_total(),
                  ShiftedSum<R>(x, &Bound<R>::hi).log_total(), may_nan});
  }
  if (!real::isfinite(y.lo) && !real::isfinite(y.hi)) return y;
  if (!real::isfinite(y.lo) || !real::isfinite(y.hi)) {
    // The end that is finite has the errors of its own corner.
    Bounds<R> corner(x.size);
    for (int64_t i = 0; i < x.size; ++i)
      corner[i] = Bound<R>::exact(real::isfinite(y.lo) ? x[i].lo : x[i].hi);
    return y.joined(logsumexp(m, line_of(corner)));
  }
  const R lost = log_of_sum_error(m, x, ideal, y.hi - y.lo);
  return m.rounded({y.ideal, y.lo - lost, y.hi + lost, y.may_nan});
}

#define KERF_INSTANTIATE(R)                                      \
  template Bounds<R> softmax(const Arithmetic<R>&, Line<R>);     \
  template Bounds<R> log_softmax(const Arithmetic<R>&, Line<R>); \
  template Bound<R> logsumexp(const Arithmetic<R>&, Line<R>);
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
