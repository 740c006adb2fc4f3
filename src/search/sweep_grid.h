#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "numeric/dtype.h"

namespace kerf {

// The inputs of a sweep that lie in one binade, by their bits.
struct GridPart {
  uint64_t first, last;
  uint64_t count;  // every one of them, or samples

  bool is_exhaustive() const { return count == last - first + 1; }
  // Ascending, from `first` to `last`. Samples are evenly spread, and their low bits vary.
  uint64_t bits(uint64_t i) const;
};

struct SweepRange {
  double from = -kInfinity, to = kInfinity;
  bool has_nans = true;
  uint64_t samples = uint64_t{1} << 26U;  // for f64
};

// In ascending order of value, and then the NaNs.
std::vector<GridPart> sweep_grid(DType dtype, const SweepRange& range);

}  // namespace kerf
