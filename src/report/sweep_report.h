#pragma once

#include <string>

#include "report/reported.h"
#include "store/run_result.h"

namespace kerf {

// A few lines for each kernel. Empty unless the run was a sweep.
std::string sweeps_text(const RunResult& result);
reported::Sweep reported_sweep(const Kernel& kernel, const SweepResult& sweep);

}  // namespace kerf
