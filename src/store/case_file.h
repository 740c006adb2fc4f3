#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/kernel.h"
#include "store/files.h"
#include "store/flakiness.h"

namespace kerf {

class WireWriter;

constexpr int kCaseFormat = 1;

// A case as it is kept. It is data: nothing that it names is loaded on its word alone.
struct SavedCase {
  // The last is the case. Those before it are earlier calls that a failure needs.
  std::vector<Case> calls;
  std::string target;
  std::string kernel;
  std::vector<std::string> settings;  // as for --set
  std::string finding;                // the id of the finding that it reproduces
  std::string note;                   // a person's words
  std::string build;                  // of the target, for whose code a covering case was chosen
  Flakiness flaky;

  const Case& last() const { return calls.back(); }
  Settings pins() const;
};

void describe(auto& wire, SavedCase& s) { wire(s.target, s.kernel, s.settings, s.calls); }

SavedCase saved_case(const Kernel& kernel, std::vector<Case> calls);
// Whether passing it says something, however wide its bound: that bound has caught a fault, or the
// case is there to be survived.
bool needs_no_sharp_bound(const SavedCase& saved, const Kernel& kernel);

// JSON. With a kernel, it also says what that kernel may answer.
std::string case_text(const SavedCase& saved, const Kernel* expected_of = nullptr);
// The form that libFuzzer mutates, and writes to its crash files.
std::string case_bytes(const SavedCase& saved);
void write_case_bytes(const SavedCase& saved, WireWriter& writer);

// Either form. The cases fit their op. Throws Error.
SavedCase parse_case(std::string_view contents);
SavedCase read_case(const Path& path);
// Nothing unless the bytes are a case in the binary form.
std::optional<SavedCase> decode_case(std::string_view bytes);

// Adds the leading axes of size 1, which people may leave out.
Tensor fit_rank(const Op& op, Tensor tensor, const std::vector<int>& axes);

}  // namespace kerf
