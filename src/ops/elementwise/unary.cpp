#include "ops/elementwise/unary.h"

namespace kerf::unary {
namespace {

// A backward pass may apply a constant factor last, and none here is below log10's 0.43. Until
// then the product is larger, and may overflow.
template <class R>
void allow_early_overflow(const Arithmetic<R>& m, Bound<R>& dx) {
  if (dx.hi > m.step.max * 0.43) dx.hi = kInfinity;
  if (dx.lo < m.step.max * -0.43) dx.lo = -kInfinity;
}

}  // namespace

Oracle values(ForEachReal<OfBound> value) {
  return [value]<class R>(Evaluation<R>& e) {
    map_elements(e, [&](const Bound<R>& x) { return value.in<R>()(e.m, x); });
  };
}

Oracle monotonic(ForEachReal<OfReal> function, Tail tail, double low, double high) {
  return [=]<class R>(Evaluation<R>& e) {
    map_elements(e, [&](const Bound<R>& x) {
      return e.m.function(on_domain(e.m, x, low, high), function.in<R>(), tail);
    });
  };
}

Oracle slopes(ForEachReal<OfInputAndResult> slope) {
  return [slope]<class R>(Evaluation<R>& e) {
    map_slopes(e, [&](const Bound<R>& x, const Bound<R>& y) { return slope.in<R>()(e.m, x, y); });
    if (!e.m.model.overflow) return;
    for (Bound<R>& dx : e.in_grad[0].values) allow_early_overflow(e.m, dx);
  };
}

}  // namespace kerf::unary
