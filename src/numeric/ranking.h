#pragma once

#include "numeric/bound.h"

namespace kerf {

// A line in sorted order.
template <class R>
struct Ranking {
  Ranking(Line<R> x, bool descending, bool nan_largest);

  // The end of the ranks from `rank` on whose entries may come in any order: ties, NaNs, and
  // intervals that overlap.
  int64_t end_of_tie(int64_t rank) const;
  // The gradient of each entry, from those of the first ranks. Tied entries share theirs.
  Bounds<R> unsorted(Line<R> by_rank) const;

  std::vector<int64_t> positions;  // by rank; equal entries keep their order
  Bounds<R> values;                // by rank
};

}  // namespace kerf
