#pragma once

#include <cstdint>
#include <vector>

namespace kerf {

// Numbers at which a target may change its course.
struct Hints {
  std::vector<double> reals;  // ascending magnitudes
  std::vector<int64_t> lengths;
};

}  // namespace kerf
