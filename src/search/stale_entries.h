#pragma once

#include "search/plan.h"

namespace kerf {

// Notes which known findings a run met. An entry is stale if none of its failures showed in a
// finished search of all the kernels that it concerns.
void review_known_entries(const Plan& plan, RunResult& result);

}  // namespace kerf
