#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/finding.h"
#include "store/json_text.h"

// The checked-in list of findings that do not fail a run.
namespace kerf {

constexpr int kKnownFormat = 1;

// How an entry's example failed when it was accepted.
struct Failing {
  Grade grade = Grade::leading_digits;
  std::string manner;
  std::optional<double> got;  // for a wrong number that is always the same
};

Json failing_json(const Finding& finding);
// A case as an entry holds it.
Json example_json(const SavedCase& saved);

// An empty name or list stands for any.
struct KnownEntry {
  uint32_t number = 0;  // in the file, from 1
  std::string target, kernel;
  std::vector<std::string> ops;
  std::vector<DType> dtypes;
  std::vector<Check> checks;
  std::optional<InputClass> input;
  std::string when;  // a Condition
  std::string reason, link;
  std::optional<SavedCase> example;
  std::optional<Failing> fails;
  std::vector<SavedCase> passes;  // cases near the example
  std::vector<PlainPass> plain_passes;

  bool concerns(const std::string& target_name, const KernelInfo& info) const;
  bool has_check(Check check) const;
  // "entry 2 (softmax f32 nonfinite)"
  std::string title() const;
};

// Throws Error.
std::vector<KnownEntry> read_known(const Path& path);

// Adds entries, and keeps the rest of the file as it was typed. Returns how many were not there.
size_t add_known(const Path& path, const std::vector<Json>& entries);

Grade parse_grade(const std::string& name);

// What stays of a target's name when its file moves: libmine.so:softmax.
std::string portable_name(const std::string& target);

// A file that has moved is the same target, but not while both are there.
bool is_same_target(const std::string& a, const std::string& b);

}  // namespace kerf
