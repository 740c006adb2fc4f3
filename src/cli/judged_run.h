#pragma once

#include <functional>
#include <set>
#include <string>

#include "cli/commands.h"
#include "report/digest.h"
#include "report/report_folder.h"
#include "search/plan.h"

namespace kerf {

// To standard output. A reader that has gone away is no error.
void print(const std::string& text);

// What `fuzz` and `diff` do with their plan. Returns the exit status.
int run_search(Plan plan, const Arguments& arguments);

// A campaign as the commands run it: with progress, and with each finding saved as it comes.
class JudgedRun {
 public:
  // Throws Error before any work is done if the results would have nowhere to go.
  JudgedRun(Plan plan, const Arguments& arguments);

  const Plan& plan() const { return plan_; }
  const RunResult& run();
  // A step after the run, whose failure is one of its problems and does not hide its findings.
  void also(const std::function<void()>& step);
  // Saves each finding's case in the corpus too. Returns how many were new.
  size_t add_findings_to(const Path& corpus) const;
  // Prints the findings and the summary, and returns the exit status. Throws Error if the run has
  // no findings but did not earn a clean one either.
  int conclude() const;

 private:
  // False if the report could not be written. What went wrong is added to the problems.
  bool save(RunResult& result);
  void print_finding(const Cause& cause) const;
  void print_unsaved(const std::vector<Finding>& findings) const;

  const Arguments& arguments_;
  Severity fail_on_;
  ScratchFolder scratch_;
  Plan plan_;
  ReportFolder out_;
  RunResult result_;
  std::string signature_note_;
  std::set<Path> unsaved_;  // cases
  bool has_report_ = false;
};

}  // namespace kerf
