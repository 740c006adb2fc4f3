#include "numeric/centring.h"

#include "numeric/centring_steps.h"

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
  using centring::AddEntry;
  const R origin = x.size > 0 ? x[0].ideal : R(0);
  const auto totals = fold<R>(AddEntry(), x.size, x, Same{origin});
  const R largest = real::max(totals.largest, 0);
  const R& magnitudes = totals[AddEntry::kMagnitudes];
  if (!real::isfinite(magnitudes)) return centre_nonfinite(x);

  // A running mean rounds at the size of the entries n times. Folding it into a bias, as
  // x·scale - mean·scale, rounds at that size three times more.
  const R underflow = m.model.flush ? 2 * m.step.min_normal : m.step.tiny;
  const R lost = (n * m.accumulator.u + 3 * m.step.u) * largest +
                 (largest > 0 ? n * underflow : 0) +
                 m.cancellation_error(magnitudes / n, magnitudes / n);

  Centred<R> result{Bounds<R>(x.size), {}};
  const centring::Deviation<R> deviation{origin, totals[AddEntry::kDistances] / n,
                                         totals[AddEntry::kSlack] / n, lost};
  map_each<R>(deviation, std::span(result.deviations), x);
  const R squares = fold<R>(centring::AddSquare(), x.size, line_of(result.deviations))[0];

  // Moving each deviation moves their root mean square by at most the root mean square move.
  const R spread = real::sqrt(squares / n);
  const R moved = real::sqrt(totals[AddEntry::kSlackSquares] / n) + lost;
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
    for (Bound<R>& each : result.deviations) each = Bound<R>::anything(each.ideal);
  }
  return result;
}

#define KERF_INSTANTIATE(R) template Centred<R> centre(const Arithmetic<R>&, Line<R>);
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
