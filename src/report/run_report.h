#pragma once

#include <functional>

#include "report/saved_report.h"
#include "store/run_result.h"

// From the result of a run to its report.
namespace kerf {

reported::Finding reported_finding(const Kernel& kernel, const Finding& finding,
                                   const Path& case_path, double timeout);

SavedReport build_report(const RunResult& result, const Path& folder, Severity fail_on,
                         const std::function<reported::Finding(const Finding&)>& report_finding);

}  // namespace kerf
