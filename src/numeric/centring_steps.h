#pragma once

#include "numeric/loops.h"

// What centre() does for each entry.
namespace kerf::centring {

template <class R>
R slack_of(const Bound<R>& x) {
  return real::max(x.hi - x.ideal, x.ideal - x.lo);
}

// Summing the distances from one entry keeps a constant row exact.
struct AddEntry {
  enum : uint8_t { kMagnitudes, kDistances, kSlack, kSlackSquares, kSums };
  template <class R>
  void operator()(Totals<R, kSums>& totals, const Bound<R>& x, const R& origin) const {
    const R slack = slack_of(x);
    totals.keep_largest(x.magnitude());
    totals[kMagnitudes] += x.may_nan ? R(kNaN) : x.magnitude();
    totals[kDistances] += x.ideal - origin;
    totals[kSlack] += slack;
    totals[kSlackSquares] += slack * slack;
  }
};

template <class S>
struct Deviation {
  S origin, mean_distance, mean_slack, lost;

  template <class R>
  Bound<R> operator()(const Bound<R>& x) const {
    const R deviation = (x.ideal - origin) - mean_distance,
            radius = slack_of(x) + mean_slack + lost;
    return {deviation, deviation - radius, deviation + radius};
  }
};

struct AddSquare {
  static constexpr size_t kSums = 1;
  template <class R>
  void operator()(Totals<R, kSums>& totals, const Bound<R>& x) const {
    totals[0] += x.ideal * x.ideal;
  }
};

}  // namespace kerf::centring
