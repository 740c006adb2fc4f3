#pragma once

#include <optional>

#include "judge/verdict.h"
#include "run/isolated_caller.h"
#include "store/flakiness.h"

// Failures that come only sometimes: from a race, uninitialised memory, or an address.
namespace kerf {

// Whether the case is an error every time that one process is given it, as far as a few calls tell.
bool fails_steadily(const Kernel& kernel, const Case& c, IsolatedCaller& caller);

struct Sighting {
  Verdict verdict;  // one of the errors, by MPFR if there were two
  Flakiness rate;

  // Too rare, and it would not replay.
  bool is_repeatable() const;
};

// Gives the case to one fresh process after another, each until it fails, and counts the errors.
// With a `known` rate, it goes on until a case that still has that rate is all but sure to fail.
std::optional<Sighting> watch_for_failures(const Kernel& kernel, const Case& c,
                                           IsolatedCaller& caller, Flakiness known = {},
                                           double deadline = kInfinity);

}  // namespace kerf
