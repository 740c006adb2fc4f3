#pragma once

#include "plan/plan.h"

namespace kerf {

// For a plan that sweeps. A failure or a gap that no finding accounts for becomes a problem.
void add_sweep_results(const Plan& plan, RunResult& result);

}  // namespace kerf
