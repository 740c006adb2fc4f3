#pragma once

#include <array>
#include <span>

#include "store/finding.h"

namespace kerf {

// What the failures of one kernel have had in common. All zeros is none, so it can lie in shared
// memory.
class FailureLog {
 public:
  void note(const Op& op, const Case& c, const Verdict& verdict);

  // A Condition that the probes around a finding's case suggest, and that holds for every failure
  // of its check in these logs. Empty if there is none that another seed could be held to.
  static std::string condition_for(const Op& op, const Finding& finding,
                                   std::span<const FailureLog* const> logs);

  struct Range {
    double least, most;

    void add(double value, bool is_first) {
      least = is_first ? value : std::min(least, value);
      most = is_first ? value : std::max(most, value);
    }
  };

  static constexpr size_t kMostDims = 20, kMostOperands = 16;

  // The failures of one check, on inputs either with or without NaN and inf.
  struct Group {
    uint64_t count;
    Check check;
    bool finite;
    std::array<Range, kMostDims> sizes;
    std::array<uint64_t, kMostDims> remainders;  // a bit for each, modulo 64
    // Of an input: its largest magnitude, and its least that is not 0. Of an attribute: its value.
    std::array<Range, kMostOperands> peaks, troughs;
    Range wrong_magnitude;  // of the input of a unary op, where its result was wrong
    Range wrong_input;      // likewise, with its sign
    bool any_nonempty;
  };

 private:
  std::array<Group, 8> groups_;
  bool is_full_;
};

}  // namespace kerf
