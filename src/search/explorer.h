#pragma once

#include <atomic>
#include <cstdint>

#include "generate/edge_walk.h"
#include "judge/experience.h"
#include "run/channel.h"
#include "run/loaded_target.h"
#include "search/call_history.h"
#include "search/discoveries.h"
#include "search/plan.h"
#include "search/triage.h"

namespace kerf {

// How far one worker has come with one task. It lives in shared memory, so a crash loses nothing.
struct Progress {
  Tally tally;
  // For each engine, how many of this worker's cases have been taken.
  std::array<uint64_t, kEngineNames.size()> taken;
  Experience experience;
  Discoveries discoveries;
  uint64_t deaths;        // of its explorers
  bool has_error;         // a finding
  bool cannot_survive;    // going on after a crash has failed
  double search_seconds;  // of CPU time

  uint64_t attempts() const { return tally.cases + tally.skipped; }
};

// When an explorer is to stop. The worker moves the deadline by the time that it takes to triage.
struct Allowance {
  std::atomic<double> deadline;
  uint64_t attempts;
  bool finished;                 // set by the explorer, to tell its own exit from a kernel's
  bool exhausted;                // the engine has no more cases
  bool survives_crashes;         // set by the worker
  uint64_t crashes;              // that the explorer has survived
  std::atomic<bool> has_leaked;  // set by the worker
  bool worn_out;  // it has left after too many crashes, forks or leaks, and another is to go on
};

// One engine at work on one task, in a process of its own.
struct Expedition {
  const Plan& plan;
  unsigned worker;
  size_t task;
  Engine engine;
  const EdgeWalk* walk;  // for Engine::edges
  LoadedTarget& target;
  LoadedTarget* peer;  // in a diff
  Progress& progress;
  Allowance& allowance;
  CallHistory& history;
  const Triage& triage;
};

// The explorer sends this with a Case, its Verdict and the number of calls before it. It goes on
// when it gets any message back.
constexpr char kFailureMessage = 'F';

// Calls and screens cases in this process until the allowance is spent. It does not return.
[[noreturn]] void explore(const Expedition& expedition, const Channel& worker);

}  // namespace kerf
