#pragma once

#include <functional>

#include "plan/plan.h"

namespace kerf {

// Probes far around a finding's case, for what `report accept` writes. `probe` gives nothing once
// there is no time left.
Scope probe_scope(const Task& task, const Finding& finding,
                  const std::function<std::optional<Judgement>(const Case&)>& probe);

}  // namespace kerf
