#pragma once

#include <string>

#include "store/json_text.h"
#include "store/run_result.h"

namespace kerf {

// A few lines for each kernel. Empty unless the run was a sweep.
std::string sweeps_text(const RunResult& result);
Json sweep_json(const Kernel& kernel, const SweepResult& sweep);

}  // namespace kerf
