#pragma once

#include "plan/plan.h"
#include "run/outcome.h"
#include "store/finding.h"
#include "triage/plainer_values.h"

namespace kerf {

// The share of a target's patience that a call gets once the kernel is known to hang.
constexpr double kShortPatience = 1.0 / 25;

// Changes one size, element or attribute of a failing case at a time, to say where the fault lives.
// The effort is bounded by a count, so without a deadline the result can be repeated.
// `worst` gets the probe that failed worst with the same check, if one was worse than the case.
Boundary find_boundary(const Task& task, const Case& c, const Judgement& judgement, Caller& caller,
                       double deadline = kInfinity, std::optional<Failure>* worst = nullptr);

}  // namespace kerf
