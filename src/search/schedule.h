#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/plan.h"

namespace kerf {

// A turn for one engine on one task.
struct Slice {
  size_t task;
  Engine engine;
  double seconds = kInfinity;
  uint64_t runs = UINT64_MAX;
  bool ends_with_first_pass = false;
  // For Engine::large, as in Quota.
  double case_seconds = kInfinity, effort = kInfinity;
  bool ends_with_first_sizes = false;
};

struct Spent {
  double seconds = 0;
  uint64_t runs = 0;
  bool exhausted = false;  // the engine has nothing more for this task
  uint64_t discoveries = 0;
  bool has_done_first_pass = false;
  bool has_had_listed_sizes = false;
};

// Shares one worker's budget among tasks and engines. A timed search first gives each task its
// first pass, and with no budget also its first large cases. The rest goes in rounds, and what a
// slice leaves goes to the later ones. Time goes where the last round found the most that was new.
// Runs are shared evenly, so that a kernel gets the same cases whatever the others do.
class Schedule {
 public:
  Schedule(const Plan& plan, unsigned worker);

  // Nothing when the budget is spent or every engine is exhausted.
  std::optional<Slice> next(double seconds_used);
  // Accounts for the slice that next() last gave.
  void settle(const Spent& spent);

  bool has_done_first_passes() const { return unfinished_.empty() && unsized_.empty(); }
  // From 0 to 1, with the runs of the slice that is running.
  double share_done(double seconds_used, uint64_t running) const;

 private:
  struct Turn {
    size_t task;
    Engine engine;
    bool exhausted = false;
    std::optional<double> yield;  // discoveries a second, the last time
    double weight = 0;
    bool has_had_listed_sizes = false;
  };

  std::optional<Slice> next_of_first_pass();
  uint64_t runs_for_turn();
  Slice timed_slice(const Turn& turn, double seconds) const;
  Slice counted_slice(const Turn& turn, uint64_t runs) const;
  bool start_round();
  void weigh_turns();

  const Plan& plan_;
  double budget_;  // in runs or in seconds
  double used_ = 0;
  std::vector<size_t> unfinished_;  // the tasks that have not had their first pass
  std::vector<size_t> unsized_;     // likewise for their first large cases, the next one last
  size_t tasks_ = 0;
  bool skimming_ = true;
  double round_limit_ = 0;   // `used_` at the end of this round
  double task_limit_ = 0;    // likewise for this task's turns, when runs are shared
  double round_weight_ = 0;  // of the turns that are left in the round
  size_t rounds_ = 0;
  std::vector<Turn> turns_;
  size_t position_ = 0;  // among the unfinished tasks, and then among the turns
};

}  // namespace kerf
