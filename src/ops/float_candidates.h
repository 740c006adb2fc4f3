#pragma once

#include <bit>
#include <cmath>

#include "ops/evaluation.h"

// For a float, a group of Candidates narrows its interval to the numbers whose keys it lists. An
// empty group leaves the whole interval.
namespace kerf {

// Both zeros have one key.
inline int64_t key_of_candidate(double value) { return std::bit_cast<int64_t>(value + 0.0); }
inline double candidate_of_key(int64_t key) { return std::bit_cast<double>(key); }

// Element i becomes any one of `options`, and ideally the last. Call it for each element in turn.
template <class R>
void set_one_of(BoundTensor<R>& y, int64_t i, const Bounds<R>& options) {
  y[i] = options.back();
  std::vector<int64_t> keys;
  bool listable = !is_float(y.dtype) || options.size() > 1;
  for (const Bound<R>& option : options) {
    y[i] = y[i].joined(option);
    listable &= option.lo >= option.hi;
    if (!listable || option.only_nan()) continue;
    keys.push_back(is_float(y.dtype) ? key_of_candidate(static_cast<double>(option.lo))
                                     : static_cast<int64_t>(option.lo));
  }
  if (!listable) keys.clear();
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  y.one_of.add(std::move(keys));
}

}  // namespace kerf
