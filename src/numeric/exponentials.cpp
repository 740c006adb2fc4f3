#include "numeric/exponentials.h"

#include "numeric/exponential_steps.h"

namespace kerf {
namespace {

using namespace exponentials;

// Σ exp(x - max) over one corner of a row's box of inputs.
template <class R>
struct ShiftedSum {
  ShiftedSum(Line<R> x, R Bound<R>::* corner, int64_t skip = -1) : terms(x.size) {
    for (int64_t i = 0; i < x.size; ++i) terms[i] = x[i].*corner;
    if (skip >= 0) terms[skip] = -kInfinity;
    const R* each = terms.data();
    const auto highest = fold<R>(Highest(), x.size, each, Counting());
    max = highest.largest;
    top = static_cast<int64_t>(highest.place);
    if (top < 0) {
      std::ranges::fill(terms, R(0));
      return;
    }
    map_each<R>(Term(), std::span(terms), each, Same{max});
    terms[top] = 0;
    others = fold<R>(AddUp(), x.size, each)[0];
    terms[top] = 1;
  }

  R total() const { return others + 1; }
  R log_total() const { return real::isfinite(max) ? max + real::log1p(others) : max; }

  Recycled<R> terms;
  R max = -kInfinity;
  int64_t top = -1;
  R others = 0;  // the terms but the top one, which is 1
};

// A row, and what one pass over it shows.
template <class R>
struct Scores : Line<R> {
  explicit Scores(Line<R> x) : Line<R>(x), survey(fold<R>(Survey(), x.size, x)) {}

  bool may_nan() const { return survey[Survey::kMayNan] > 0; }
  bool are_points() const { return survey[Survey::kIntervals] == 0 && !may_nan(); }

  Totals<R, Survey::kSums> survey;
};

// Each entry's probability with itself at the corner `own` and all the others at `others`.
template <class R>
Recycled<R> extreme_shares(Line<R> x, R Bound<R>::* own, R Bound<R>::* others) {
  const ShiftedSum<R> all(x, others);
  Recycled<R> shares(x.size);
  for (int64_t i = 0; i < x.size; ++i) shares[i] = x[i].*own;
  map_each<R>(ShareAmongOthers(), std::span(shares), std::as_const(shares).data(), all.terms.data(),
              Same{all.total()}, Same{all.max});
  if (all.top >= 0) {
    const ShiftedSum<R> rest(x, others, all.top);
    shares[all.top] = ShareAmongOthers()(x[all.top].*own, R(0), rest.total(), rest.max);
  }
  return shares;
}

// The exact range of softmax over the box of inputs.
template <class R>
Bounds<R> exact_softmax(const Scores<R>& x, const ShiftedSum<R>& ideal) {
  Bounds<R> p(x.size);
  map_each<R>(ExactShare(), std::span(p), ideal.terms.data(), Same{ideal.total()});
  if (x.are_points()) return p;
  const Recycled<R> least = extreme_shares(x, &Bound<R>::lo, &Bound<R>::hi);
  const Recycled<R> most = extreme_shares(x, &Bound<R>::hi, &Bound<R>::lo);
  for (int64_t i = 0; i < x.size; ++i) p[i] = p[i].joined({0, least[i], most[i]});
  return p;
}

// What a kernel may lose in the terms exp(x - max) and in their sum.
template <class R>
struct TermErrors {
  TermErrors(const Arithmetic<R>& m, const Scores<R>& x, const Bounds<R>& p)
      : radius{x.survey.largest,
               // The subtraction, the constant log2(e) and the product with it.
               3 * radius_of(m.step.u),
               radius_of(m.function_relative_error()) + radius_of(m.step.u)},
        absolute(m.function_absolute_error(Tail::absolute)) {
    using Weigh = WeighFactors<R>;
    const R lost_per_term = absolute + (m.model.flush ? m.step.min_normal : R(0));
    const R& weighted = x.survey[Survey::kWeighted];
    // Online, a term is rescaled once for each larger term that follows it.
    const auto mean = fold<R>(Weigh{radius, weighted}, x.size, Line<R>(x), line_of(p));
    const R lost_terms = m.model.tail ? R(x.size) : weighted - 1;
    const R additions = (weighted - 1) * radius_of(m.accumulator.u);
    sum_factor = (1 + mean[Weigh::kFactors] - mean[Weigh::kWeights] + lost_terms * lost_per_term) *
                 factor_of(additions);
  }

  TermRadius<R> radius;
  R absolute, sum_factor;
};

// What a kernel may lose in log Σ exp(x - max), for inputs that can move it by `width`.
template <class R>
R log_of_sum_error(const Arithmetic<R>& m, const Scores<R>& x, const ShiftedSum<R>& ideal,
                   const R& width) {
  const R in_sum = real::log(TermErrors<R>(m, x, exact_softmax(x, ideal)).sum_factor);
  const R log_of_sum = real::log1p(ideal.others) + width + in_sum;
  const R in_log = m.function_relative_error() * real::min(log_of_sum, real::log(R(x.size)) + 1) +
                   m.function_absolute_error(Tail::absolute);
  // Near 1 the logarithm is the sum less 1, which cancels.
  return in_sum + m.step.u + in_log + m.model.cancellation;
}

}  // namespace

template <class R>
Bounds<R> softmax(const Arithmetic<R>& m, Line<R> x) {
  const Scores<R> scores(x);
  Bounds<R> y = exact_softmax(scores, ShiftedSum<R>(x, &Bound<R>::ideal));
  const TermErrors<R> errors(m, scores, y);
  // The sum's own rounding, and a division's two.
  const R division = 3 * radius_of(m.step.u) +
                     (m.model.approximate ? radius_of(m.function_relative_error()) : R(0));
  // exp(x - logsumexp(x)) rounds the shift itself, at the size of the largest entry.
  const R common_shift = m.model.conditioning
                             ? m.step.u * (real::abs(errors.radius.max) + real::log(R(x.size)))
                             : R(0);
  const Share<R> share{
      errors.radius,   division, common_shift, errors.sum_factor, errors.absolute + m.step.tiny,
      scores.may_nan()};
  map_bounds(m, share, y, x, line_of(y));
  return y;
}

template <class R>
Bounds<R> log_softmax(const Arithmetic<R>& m, Line<R> x) {
  const ShiftedSum<R> ideal(x, &Bound<R>::ideal);
  const Scores<R> scores(x);
  const bool points = scores.are_points();
  const ShiftedSum<R> least = points ? ideal : ShiftedSum<R>(x, &Bound<R>::lo);
  const ShiftedSum<R> most = points ? ideal : ShiftedSum<R>(x, &Bound<R>::hi);
  const R at_ideal = real::log1p(ideal.others);
  const R at_least = real::log1p(least.others), at_most = real::log1p(most.others);
  R lost = log_of_sum_error(m, scores, ideal, (most.max - least.max) + (at_most - at_least));
  if (keeps_certainty(m) && points && ideal.others < m.working.min_normal) {
    lost = ideal.others + R(x.size - 1) * m.function_absolute_error(Tail::relative);
  }
  // x - logsumexp(x) rounds the shift itself, at the size of the largest entry, which cancels.
  if (m.model.excuses_cancellation()) lost += 2 * m.step.u * (real::abs(most.max) + at_most);
  Bounds<R> y(x.size);
  map_bounds(m, LogShare(), y, x, Same{Bound<R>{ideal.max, least.max, most.max}},
             Same{Bound<R>{at_ideal, at_least, at_most}}, Same{lost});
  return y;
}

template <class R>
Bound<R> logsumexp(const Arithmetic<R>& m, Line<R> x) {
  const Scores<R> scores(x);
  for (int64_t i = 0; scores.may_nan() && i < x.size; ++i) {
    if (x[i].only_nan()) return Bound<R>::nan();
  }
  const ShiftedSum<R> ideal(x, &Bound<R>::ideal);
  Bound<R> y = Bound<R>::exact(ideal.log_total());
  if (!scores.are_points()) {
    y = y.joined({0, ShiftedSum<R>(x, &Bound<R>::lo).log_total(),
                  ShiftedSum<R>(x, &Bound<R>::hi).log_total(), scores.may_nan()});
  }
  if (!real::isfinite(y.lo) && !real::isfinite(y.hi)) return y;
  if (!real::isfinite(y.lo) || !real::isfinite(y.hi)) {
    // The end that is finite has the errors of its own corner.
    Bounds<R> corner(x.size);
    for (int64_t i = 0; i < x.size; ++i)
      corner[i] = Bound<R>::exact(real::isfinite(y.lo) ? x[i].lo : x[i].hi);
    return y.joined(logsumexp(m, line_of(corner)));
  }
  const R lost = log_of_sum_error(m, scores, ideal, y.hi - y.lo);
  return m.rounded({y.ideal, y.lo - lost, y.hi + lost, y.may_nan});
}

#define KERF_INSTANTIATE(R)                                      \
  template Bounds<R> softmax(const Arithmetic<R>&, Line<R>);     \
  template Bounds<R> log_softmax(const Arithmetic<R>&, Line<R>); \
  template Bound<R> logsumexp(const Arithmetic<R>&, Line<R>);
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
