#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "judge/verdict.h"

namespace kerf {

// What trying a range of inputs in turn has shown of one kernel.
struct SweepResult {
  // Its first and its last input fail, and `failing` of all that were tried in it. NaN for the
  // NaNs.
  struct Interval {
    Severity severity;
    double from, to;
    uint64_t failing, inputs;
  };
  // The largest error among neighbouring inputs.
  struct Peak {
    double x, ulps;
    bool fails;
  };

  std::vector<std::string> attributes;  // "to=f16"
  bool is_exhaustive = true;            // and not samples
  uint64_t inputs = 0;
  uint64_t compared = 0;  // the others were in calls that gave no result, or were not reached
  uint64_t errors = 0, warnings = 0;
  // Of the finite results, in ULPs of the exact one. Negative if there is none.
  double worst_ulps = -1;
  double worst_input = 0, worst_result = 0, worst_exact = 0;
  std::vector<Interval> intervals;  // errors first, and then by input
  std::vector<Peak> peaks;          // by input
};

}  // namespace kerf
