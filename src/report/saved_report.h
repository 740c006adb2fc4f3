#pragma once

#include <map>
#include <optional>
#include <span>

#include "report/reported.h"
#include "store/finding.h"

namespace kerf {

constexpr const char* kInterrupted = "the run was interrupted";

// A report that an earlier run wrote. It is data: all that is read on its word is a case file in
// the folder beside it.
struct SavedReport : reported::Report {
  Path path;

  // To its list, and to the counts of the summary.
  void add_finding(const reported::Finding& finding);
  // The new ones, then the known ones.
  std::vector<const reported::Finding*> all_findings() const;

  std::string target_of(const reported::KernelName& item) const;
  // "faulty:sum_dropped_tail"
  std::string place_of(const reported::KernelName& item) const;
  // "sum f32 in faulty:sum_dropped_tail"
  std::string title_of(const reported::KernelName& item) const;
  // "error[value] sum f32 in faulty:sum_dropped_tail"
  std::string headline(const reported::Finding& finding) const;
  // Whether it is at or above the level that its run failed on.
  bool fails(const reported::Finding& finding) const;
  Path case_path(const reported::Finding& finding) const;
  // Nothing if the file is not there.
  std::optional<SavedCase> case_of(const reported::Finding& finding) const;
  // As `kerf fuzz` prints it.
  std::string text_of(const reported::Finding& finding) const;

  // Its worst instance, in one line.
  std::string worst_of(const reported::Finding& finding) const;
  // "2 errors, 1 warning in 1,000 cases; judged 97%"
  std::string summary_line() const;
  // "Passed", "Failed" or "Not proven"
  std::string_view outcome() const;
  // Why the run proves less than it seems to, if it does. Long lists are cut short.
  std::vector<std::string> caveats() const;
};

// A report's findings by their kernels.
class FindingIndex {
 public:
  struct Entry {
    const reported::Finding* finding;
    size_t number;  // among all_findings(), from 1
  };

  explicit FindingIndex(const SavedReport& report);
  std::span<const Entry> of(const reported::KernelName& kernel) const;

 private:
  std::map<decltype(reported::KernelName().key()), std::vector<Entry>> entries_;
};

// The file, or the folder that holds it. Throws Error.
SavedReport read_report(const Path& path);

}  // namespace kerf
