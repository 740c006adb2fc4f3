#pragma once

#include <string>

#include "store/files.h"
#include "store/run_result.h"

namespace kerf {

constexpr int kReportFormat = 1;

// Throws Error if the folder has a report.json that something else has written.
void check_report_is_kerfs(const Path& folder);

// The folder that --out names: report.json, which a run replaces, and cases/, which it adds to.
class ReportFolder {
 public:
  // Throws Error if it cannot be written to.
  ReportFolder(Path folder, double timeout, Severity fail_on);

  Path report_path() const { return folder_ / "report.json"; }
  Path case_path(const Finding& finding) const;

  void save_case(const RunResult& result, const Finding& finding) const;
  // The findings' cases must have been saved.
  void save_report(const RunResult& result) const;

 private:
  Path folder_;
  double timeout_;
  Severity fail_on_;
};

}  // namespace kerf
