#pragma once

#include <string>

#include "cli/commands.h"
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
  // Saves each finding's case in the corpus too. Returns how many were new.
  size_t add_findings_to(const Path& corpus) const;
  // Prints the findings and the summary, and returns the exit status. Throws Error if the run has
  // no findings but did not earn a clean one either.
  int conclude() const;

 private:
  const Arguments& arguments_;
  Severity fail_on_;
  ScratchFolder scratch_;
  Plan plan_;
  ReportFolder out_;
  RunResult result_;
  std::string signature_note_;
};

}  // namespace kerf
