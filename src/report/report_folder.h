#pragma once

#include <map>
#include <set>
#include <string>

#include "report/saved_report.h"
#include "store/files.h"
#include "store/run_result.h"

namespace kerf {

// Throws Error if the folder has a report.json that something else has written.
void check_report_is_kerfs(const Path& folder);

// Of a run that has judged nothing, for this reason.
SavedReport unfinished_report(const std::string& target, const std::string& problem,
                              const Path& folder);
// Puts such a report in place of an earlier run's, which must not stand for this one however it
// ends. The earlier one is kept beside it until this run has started.
void withdraw_report(const Path& folder, const std::string& target);
void forget_earlier_report(const Path& folder);

// For a run that has no findings and no folder.
SavedReport report_of(const RunResult& result);

// The folder that --out names: report.json, which a run replaces, and cases/, which it adds to.
class ReportFolder {
 public:
  // Throws Error if it cannot be written to.
  ReportFolder(Path folder, double timeout, Severity fail_on);

  // These take the findings of by_cause(). A better case replaces one of this run, but no other.
  void save_case(const RunResult& result, const Finding& finding);
  bool has_saved(const Finding& finding) const;
  Path case_path(const Finding& finding) const;

  SavedReport report_of(const RunResult& result) const;
  void save_report(const SavedReport& report) const;

 private:
  struct CaseFile {
    Path path;
    std::string calls;
  };

  Path folder_;
  double timeout_;
  Severity fail_on_;
  std::map<std::string, CaseFile> cases_;  // by finding
  std::set<Path> kept_;                    // files that are not for one finding of this run alone
};

}  // namespace kerf
