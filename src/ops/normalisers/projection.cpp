#include "ops/normalisers/projection.h"

#include <algorithm>
#include <functional>

namespace kerf {
namespace {

// How far the threshold falls if the support takes in every k for which 1 + k·z > prefix may hold
// after rounding. The prefix of k terms errs k times as much as their mean does, so among many
// entries just below the threshold this outweighs the error of the threshold's own sum. Leaving an
// entry out costs only that error over k, which the sum's allowance has.
template <class R>
R fall_of_threshold(const Arithmetic<R>& m, const std::vector<R>& descending, const R& offset) {
  R prefix = 0, fall = 0;
  double k = 0;
  for (const R& z : descending) {
    prefix += z;
    k += 1;
    const R doubt = k * (m.accumulator.u * -prefix + 3 * m.step.u * -z);
    if (z < offset && 1 + k * z + doubt > prefix) fall = offset - (prefix - 1) / k;
  }
  return real::max(fall, 0);
}

// The threshold of one corner of a row's box of inputs, as max + offset.
template <class R>
struct Threshold {
  Threshold(const Arithmetic<R>& m, Line<R> x, R Bound<R>::* corner) {
    for (int64_t i = 0; i < x.size; ++i) max = real::max(max, x[i].*corner);
    // The offset is at least -1, so entries further down play no part.
    std::vector<R> near;
    for (int64_t i = 0; i < x.size; ++i) {
      if (x[i].*corner - max >= -2) near.push_back(x[i].*corner - max);
    }
    std::sort(near.begin(), near.end(), std::greater<>());
    R prefix = 0;
    for (size_t k = 0; k < near.size(); ++k) {
      prefix += near[k];
      offset = real::max(offset, (prefix - 1) / R(k + 1));
    }
    // Rounding cannot bring an entry at twice the threshold's distance into the support.
    for (const R& z : near) contenders += z >= 2 * offset ? 1 : 0;
    fall = fall_of_threshold(m, near, offset);
  }

  R excess(const R& x) const { return (x - max) - offset; }

  R max = -kInfinity;
  R offset = -1;
  R fall = 0;
  double contenders = 0;
};

}  // namespace

template <class R>
Projection<R> project(const Arithmetic<R>& m, Line<R> x) {
  const Threshold<R> ideal(m, x, &Bound<R>::ideal);
  bool points = true;
  for (int64_t i = 0; i < x.size; ++i) points &= x[i].is_point();
  // The threshold rises with every entry.
  const Threshold<R> least = points ? ideal : Threshold<R>(m, x, &Bound<R>::lo);
  const Threshold<R> most = points ? ideal : Threshold<R>(m, x, &Bound<R>::hi);

  // The k terms of the prefix sum are each within |offset| of the maximum. A kernel that does not
  // shift by the maximum rounds at the size of the scores instead.
  const R scale = real::abs(ideal.offset) + (m.model.conditioning ? real::abs(ideal.max) : R(0));
  // The sum; then shifting the terms and the entry, subtracting 1, and a division's two roundings.
  R lost = (ideal.contenders * m.accumulator.u + 5 * m.step.u) * scale;
  lost += 2 * m.step.u;  // a search for the threshold compares a rounded total with 1
  lost += m.cancellation_error(-ideal.offset, -ideal.offset);  // of an entry and the threshold

  const R fall = real::max(ideal.fall, least.fall);

  Bounds<R> result(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    result[i] = m.rounded({ideal.excess(x[i].ideal), most.excess(x[i].lo) - lost,
                           real::min(least.excess(x[i].hi), 1) + lost + fall});
  }
  return {std::move(result), ideal.max, ideal.offset};
}

#define KERF_INSTANTIATE(R) template Projection<R> project(const Arithmetic<R>&, Line<R>);
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
