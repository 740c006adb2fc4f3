#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "store/finding.h"
#include "store/json_text.h"

namespace kerf {

constexpr const char* kInterrupted = "the run was interrupted";

// A report that an earlier run wrote. It is data: all that is read on its word is a case file in
// the folder beside it.
struct SavedReport {
  Path path;
  Json json;  // every list that a report may have is there

  // Of a finding, or of an entry of "ops".
  std::string target_of(const Json& item) const;
  // "faulty:sum_dropped_tail"
  std::string place_of(const Json& item) const;
  // "sum f32 in faulty:sum_dropped_tail"
  std::string title_of(const Json& item) const;
  // "error[value] sum f32 in faulty:sum_dropped_tail"
  std::string headline(const Json& finding) const;
  // Whether it is at or above the level that its run failed on.
  bool fails(const Json& finding) const;
  Path case_path(const Json& finding) const;
  // Nothing if the file is not there.
  std::optional<SavedCase> case_of(const Json& finding) const;
  // As `kerf fuzz` prints it.
  std::string text_of(const Json& finding) const;

  // Its worst instance, in one line.
  std::string worst_of(const Json& finding) const;
  // "2 errors, 1 warning in 1,000 cases; judged 97%"
  std::string summary() const;
  // "Passed", "Failed" or "Not proven"
  std::string_view outcome() const;
  // Why the run proves less than it seems to, if it does. Long lists are cut short.
  std::vector<std::string> caveats() const;
};

// The file, or the folder that holds it. Throws Error.
SavedReport read_report(const Path& path);

// A ratio or an error in ULP. JSON has only null for one that is not finite.
double magnitude_of(const Json& value);

// Whether a finding belongs to an entry of "ops".
bool is_same_kernel(const Json& a, const Json& b);

}  // namespace kerf
