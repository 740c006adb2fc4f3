#pragma once

#include <functional>
#include <string>

#include "cli/commands.h"
#include "plan/plan.h"
#include "report/digest.h"
#include "report/report_folder.h"

namespace kerf {

// To standard output. A reader that has gone away is no error.
void print(const std::string& text);

// Prints why a report proves too little, if it does.
void print_caveats(const SavedReport& report);
// The exit status for its verdict. Throws Error for one that is not proven.
int exit_status(const SavedReport& report);

// What `fuzz` and `diff` do with their plan. Returns the exit status.
int run_search(Plan plan, const Arguments& arguments);

// A campaign as the commands run it: with progress, and with each finding saved as it comes.
class JudgedRun {
 public:
  // Throws Error before any work is done if the results would have nowhere to go.
  JudgedRun(Plan plan, const Arguments& arguments);

  const Plan& plan() const { return plan_; }
  // Before the run or after it, for its report.
  void remark(const std::vector<std::string>& problems, const std::vector<std::string>& notes);
  // `counted` stands for the run's own tallies, if it only shrinks what has been judged already.
  const RunResult& run(const std::vector<Tally>& counted = {});
  // A step after the run, whose failure is one of its problems and does not hide its findings.
  void also(const std::function<void()>& step);
  // Saves each finding's case in the corpus too. Returns how many were new.
  size_t add_findings_to(const Path& corpus) const;
  // Prints the findings and the summary, and returns the exit status. Throws Error if the run has
  // no findings but did not earn a clean one either.
  int conclude() const;

 private:
  // What goes wrong is added to the problems.
  void save(RunResult& result);
  void describe_kernels(RunResult& result) const;
  void print_finding(const Cause& cause) const;
  void print_unsaved(const std::vector<Finding>& findings) const;

  const Arguments& arguments_;

  ScratchFolder scratch_;
  Plan plan_;
  ReportFolder out_;
  RunResult result_;
  std::string signature_note_;
  SavedReport report_;
  bool has_report_ = false;
};

}  // namespace kerf
