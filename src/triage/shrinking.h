#pragma once

#include <unordered_set>

#include "triage/shrink.h"

namespace kerf {

// The best failing calls so far, and the effort that is left to improve on them.
class Shrinking {
 public:
  Shrinking(const Space& allowed, Calls calls, const StillFails& still_fails, double effort,
            double deadline);

  // True if it still fails, and is now the best.
  bool attempt(Calls candidate);

  // For a pass that bounds the number of its own attempts.
  void run_free_of_charge(void (*pass)(Shrinking&));

  const Calls& best() const { return best_; }
  bool has_effort() const { return effort_ > 0; }
  double probes_left(size_t call) const;

  const Space& space;
  const Op& op;

 private:
  Calls best_;
  const StillFails& still_fails_;
  double effort_;
  double deadline_;
  std::unordered_set<size_t> tried_;
};

}  // namespace kerf
