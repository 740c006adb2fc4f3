#pragma once

#include "generate/patterns.h"
#include "plan/plan.h"
#include "run/isolated_caller.h"

namespace kerf {

// Three cases of plain numbers, the smallest first. No two sizes are equal and none is 1, or
// mixing them up would go unseen.
std::vector<Case> plain_cases(const Space& space, Pass pass, Pattern pattern = Pattern::positive);

struct WarmUp {
  std::optional<Case> answered;  // a plain case that the kernel has given results for
  Outcome outcome;               // of that case
  double startup_seconds = 0;    // on the clock, beyond what the call takes later on
  bool timed_out = false;
};

// A kernel's first call may compile it, and must not be taken for a hang. So it is a plain one,
// after which the caller knows how long the start-up takes.
WarmUp warm_up(const Space& space, IsolatedCaller& caller);

}  // namespace kerf
