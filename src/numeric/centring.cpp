#include "numeric/centring.h"

namespace kerf {
namespace {

template <class R>
Centred<R> centre_nonfinite(Line<R> x) {
  bool surely = false;
  for (int64_t i = 0; i < x.size; ++i) surely |= x[i].lo == kInfinity || x[i].hi == -kInfinity;
  const Bound<R> unknown = Bound<R>::anything(kNaN);
  return {Bounds<R>(x.size, unknown), surely ? Bound<R>::nan() : unknown};
}

}  // namespace

template <class R>
Centred<R> centre(const Arithmetic<R>& m, Line<R> x) {
  const R n = x.size;
  R largest = 0, total = 0, magnitudes = 0, mean_slack = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    if (!x[i].is_finite()) return centre_nonfinite(x);
    largest = real::max(largest, x[i].magnitude());
    magnitudes += x[i].magnitude();
    // Summing the distances from one entry keeps a constant row exact.
    total += x[i].ideal - x[0].ideal;
    mean_slack += real::max(x[i].hi - x[i].ideal, x[i].ideal - x[i].lo);
  }
  mean_slack /= n;

  // A running mean rounds at the size of the entries n times. Folding it into a bias, as
  // x·scale - mean·scale, rounds at that size three times more.
  const R underflow = m.model.flush ? 2 * m.step.min_normal : m.step.tiny;
  const R lost = (n * m.accumulator.u + 3 * m.step.u) * largest +
                 (largest > 0 ? n * underflow : 0) +
                 m.cancellation_error(magnitudes / n, magnitudes / n);

  Centred<R> result{Bounds<R>(x.size), {}};
  R squares = 0, slack_squares = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    const R deviation = (x[i].ideal - x[0].ideal) - total / n;
    const R slack = real::max(x[i].hi - x[i].ideal, x[i].ideal - x[i].lo);
    const R radius = slack + mean_slack + lost;
    result.deviations[i] = {deviation, deviation - radius, deviation + radius};
    squares += deviation * deviation;
    slack_squares += slack * slack;
  }

  // Moving each deviation moves their root mean square by at most the root mean square move.
  const R spread = real::sqrt(squares / n);
  const R moved = real::sqrt(slack_squares / n) + lost;
  const R least = real::max(R(0), spread - moved);
  const R most = spread + moved;
  const R rounding = n * m.accumulator.u + 5 * m.step.u;  // the sum; subtract twice, square, divide
  result.variance = m.widened({squares / n, least * least, most * most}, rounding * (1 + rounding),
                              m.model.overflow || m.model.flush ? 2 * underflow : 0);

  const R& limit = real::min(m.accumulator.max, m.step.max);
  // Merging two blocks forms gap²·n₁·n₂ before it divides, which is up to n times the squares' sum.
  if (m.model.overflow && (magnitudes > limit || result.variance.hi * n > limit ||
                           result.variance.hi * n * n > m.working.max)) {
    result.variance = {result.variance.ideal, 0, kInfinity, true};
    for (Bound<R>& deviation : result.deviations) deviation = Bound<R>::anything(deviation.ideal);
  }
  return result;
}

#define KERF_INSTANTIATE(R) template Centred<R> centre(const Arithmetic<R>&, Line<R>);
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
