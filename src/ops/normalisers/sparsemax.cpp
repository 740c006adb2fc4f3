#include <algorithm>
#include <functional>

#include "numeric/summation.h"
#include "ops/probabilities.h"

namespace kerf {
namespace {

// The threshold of one corner of a row's box of inputs, as max + offset.
template <class R>
struct Threshold {
  Threshold(Line<R> x, R Bound<R>::* corner) {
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
  }

  R excess(const R& x) const { return (x - max) - offset; }

  R max = -kInfinity;
  R offset = -1;
  double contenders = 0;
};

// Each entry's distance above the threshold. The result is its positive part.
template <class R>
Bounds<R> excesses(const Arithmetic<R>& m, Line<R> x) {
  const Threshold<R> ideal(x, &Bound<R>::ideal);
  bool points = true;
  for (int64_t i = 0; i < x.size; ++i) points &= x[i].is_point();
  // The threshold rises with every entry.
  const Threshold<R> least = points ? ideal : Threshold<R>(x, &Bound<R>::lo);
  const Threshold<R> most = points ? ideal : Threshold<R>(x, &Bound<R>::hi);

  // The k terms of the prefix sum are each within |offset| of the maximum. A kernel that does not
  // shift by the maximum rounds at the size of the scores instead.
  const R scale = real::abs(ideal.offset) + (m.model.conditioning ? real::abs(ideal.max) : R(0));
  // The sum; then shifting the terms and the entry, subtracting 1, and a division's two roundings.
  R lost = (ideal.contenders * m.accumulator.u + 5 * m.step.u) * scale;
  lost += 2 * m.step.u;  // a search for the threshold compares a rounded total with 1

  Bounds<R> result(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    result[i] = m.rounded({ideal.excess(x[i].ideal), most.excess(x[i].lo) - lost,
                           real::min(least.excess(x[i].hi), 1) + lost});
  }
  return result;
}

// The mean upstream gradient over the support, whichever of the doubtful entries it takes in.
template <class R>
Bound<R> support_mean(const Arithmetic<R>& m, Line<R> dy, const std::vector<bool>& sure,
                      const std::vector<bool>& possible) {
  Bounds<R> inside;
  for (int64_t i = 0; i < dy.size; ++i) {
    if (sure[i]) inside.push_back(dy[i]);
  }
  Bound<R> result = inside.empty() ? Bound<R>::nan() : mean(m, line_of(inside));
  result.may_nan = false;
  R largest = 0;
  for (int64_t i = 0; i < dy.size; ++i) {
    if (possible[i]) largest = real::max(largest, dy[i].magnitude());
    if (possible[i] && !sure[i]) result = result.joined(dy[i]);
  }
  if (sure == possible) return result;
  const R lost =
      R(std::count(possible.begin(), possible.end(), true) + 3) * m.accumulator.u * largest;
  return {result.ideal, result.lo - lost, result.hi + lost};
}

const Registration kSparsemax(
    row_distribution({
        .name = "sparsemax",
        .formula = "y = max(x - tau, 0), with the tau that makes each row add up to 1",
        .thresholds =
            [](const FloatFormat& format) {
              // An entry 1 below the largest leaves the support; at 1/u, adding 1 changes nothing.
              return std::vector{1.0, 1 / format.roundoff()};
            },
    }),
    []<class R>(Evaluation<R>& e) {
      // Sorting a row with NaN has no defined result, so only the NaN's own place is fixed.
      distribute_rows(e, "sparsemax", Bound<R>::anything(kNaN), [&](Line<R> x) {
        Bounds<R> y = excesses(e.m, x);
        for (Bound<R>& p : y) p = {real::max(p.ideal, 0), real::max(p.lo, 0), real::max(p.hi, 0)};
        return y;
      });
    },
    // dx = dy - the mean of dy over the support, and 0 outside it
    []<class R>(Evaluation<R>& e) {
      const BoundTensor<R>& y = e.out[0];
      for (int64_t row = 0; row < y.rows(); ++row) {
        if (!has_finite_max(e.in[0].row(row))) {
          leave_row_open(e.in_grad[0], row);
          continue;
        }
        std::vector<bool> sure(y.cols()), possible(y.cols());
        for (int64_t i = 0; i < y.cols(); ++i) {
          sure[i] = y.at(row, i).lo > 0;
          possible[i] = y.at(row, i).hi > 0;
        }
        const Line<R> dy = e.out_grad[0].row(row);
        const Bound<R> average = support_mean(e.m, dy, sure, possible);
        for (int64_t i = 0; i < y.cols(); ++i) {
          if (!possible[i]) continue;
          const Bound<R> inside = e.m.sub(dy[i], average);
          const Bound<R> outside = Bound<R>::exact(0);
          Bound<R>& dx = e.in_grad[0].at(row, i);
          dx = y.at(row, i).ideal > 0 ? inside : outside.joined(inside);
          if (!sure[i]) dx = dx.joined(outside);
        }
        allow_for_shift(e, row, Shift::by_max_or_mean);
      }
    });

}  // namespace
}  // namespace kerf
