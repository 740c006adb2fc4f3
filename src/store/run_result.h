#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "signature/signature.h"
#include "store/known_file.h"
#include "store/sweep_result.h"

namespace kerf {

enum class Engine : uint8_t { corpus, edges, random, libfuzzer, sweep, large };
constexpr std::array<std::string_view, 6> kEngineNames = {"corpus",    "edges", "random",
                                                          "libfuzzer", "sweep", "large"};

// The classes of input that judged_share is broken down by: ordinary, then each bit of ValueClass.
constexpr size_t kNumInputClasses = 7;

// Cases are counted by their largest error over its allowance: up to 2^-7, up to each further power
// of two as far as 1, and beyond.
constexpr size_t kNumRatioBins = 9;

constexpr uint64_t kMostShards = 100'000;

// One of `count` runs that share a search. It takes every count-th case of each engine.
struct Shard {
  uint64_t number = 1;  // from 1
  uint64_t count = 1;

  bool takes(uint64_t position) const { return position % count == number - 1; }
};

// How far one worker's search of a kernel had come when it met the failure of a finding.
struct FirstFailure {
  uint64_t cases = 0;  // 0 if it has met none
  double cpu_seconds = 0;
  Severity severity = Severity::warning;

  // An error comes before a warning.
  bool precedes(const FirstFailure& other) const {
    if (cases == 0 || other.cases == 0) return cases != 0;
    return severity != other.severity ? severity > other.severity : cases < other.cases;
  }
};

// As far as a timed run has come with the cases that every kernel has to get.
struct FirstPass {
  uint64_t cases = 0, done = 0;
  double seconds = 0;
};

constexpr size_t kMostDims = 32;

// What has been done with one kernel.
struct Tally {
  uint64_t cases = 0;     // that were sent
  uint64_t compared = 0;  // those that gave at least one element to compare
  uint64_t refused = 0;
  uint64_t unsupported = 0;
  uint64_t failed = 0;
  uint64_t skipped = 0;  // not sent, because cases like them crash or hang
  uint64_t elements = 0;
  double judged_shares = 0;  // summed over the compared cases
  double worst_ratio = 0;
  std::array<uint64_t, kEngineNames.size()> by_engine{};
  std::array<uint64_t, kNumRatioBins> by_ratio{};
  // A case counts for each class that it has a number of.
  std::array<uint64_t, kNumInputClasses> compared_by_class{};
  std::array<double, kNumInputClasses> judged_shares_by_class{};

  FirstFailure first_failure;
  double shrink_seconds = 0;  // of CPU time, with all of triage

  // Of the cases without an empty axis, skipped ones too: how many there were, and how many were
  // judged. One that is partly blind counts in part, and one with an error not at all.
  struct Share {
    uint64_t cases = 0;
    double judged = 0;
  } nonempty, ordinary;
  Share slopes;  // likewise for the gradients of ordinary cases
  // The right gradients of one input make up for none that another has lost.
  std::array<Share, kMaxOperands> slopes_by_input{};
  uint64_t gradient_cases = 0;               // whose gradients were compared
  uint64_t gradients_declined = 0;           // that asked for gradients, and got only a result
  std::array<int64_t, kMostDims> largest{};  // of each size, among the cases that were judged
  int64_t most_elements = 0;                 // in the inputs of one of those
  FirstPass first_pass;

  // The case itself is counted before the call, which may not return.
  void add(const Op& op, const Case& c, const Judgement& judgement, Engine engine,
           bool needs_no_sharp_bound = false);
  // For a part of a sweep.
  void add(const Judgement& judgement);
  void skip(const Op& op, const Case& c);
  Tally& operator+=(const Tally& other);

  double judged_share() const {
    return compared == 0 ? 0 : judged_shares / static_cast<double>(compared);
  }
};

// All that a command that judges has to report.
struct RunResult {
  TargetInfo target;
  std::optional<TargetInfo> second_target;  // in a diff
  uint64_t seed = 0;
  std::vector<Kernel> kernels;
  std::vector<Tally> tallies;         // one per kernel
  std::vector<Finding> findings;      // before by_cause()
  std::vector<std::string> problems;  // parts of the run that failed
  std::set<std::string> notes;        // oddities that fail nothing
  double cpu_seconds = 0;
  bool interrupted = false;
  Shard shard;
  std::vector<KnownEntry> known;
  std::vector<uint32_t> matched_entries, stale_entries;  // by number
  std::vector<std::vector<std::string>> held_fixed;      // by kernel: what a search did not vary
  std::vector<bool> optional;  // by kernel: its library may lack it, since nobody has named it
  double seconds = 0;          // of its budget, that a timed run has used
  std::string corpus;
  bool stopped_early = false;       // at a finding, as asked
  std::vector<SweepResult> sweeps;  // one per kernel, or none

  Tally total() const;
};

}  // namespace kerf
