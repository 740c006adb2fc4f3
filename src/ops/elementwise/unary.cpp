#include "ops/elementwise/unary.h"

namespace kerf::unary {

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
  };
}

}  // namespace kerf::unary
