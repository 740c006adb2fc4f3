#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "search/plan.h"

namespace kerf {

// A turn for one engine on one task.
struct Slice {
  size_t task;
  Engine engine;
  double seconds = kInfinity;
  uint64_t runs = UINT64_MAX;
};

struct Spent {
  double seconds;
  uint64_t runs;
  bool exhausted;  // the engine has nothing more for this task
  uint64_t discoveries = 0;
};

// Shares one worker's budget among tasks and engines, in rounds. In each round every task has its
// edges walked before any is searched at random, and what a slice leaves goes to the later ones.
// Time goes where the last round found the most that was new. Runs are shared evenly, so that a
// kernel gets the same cases whatever the others do.
class Schedule {
 public:
  Schedule(const Plan& plan, unsigned worker);

  // Nothing when the budget is spent or every engine is exhausted.
  std::optional<Slice> next();
  // Accounts for the slice that next() last gave.
  void settle(const Spent& spent);
  // From 0 to 1, with the slice that is running.
  double share_done(const Spent& running) const;

 private:
  struct Turn {
    size_t task;
    Engine engine;
    bool exhausted = false;
    std::optional<double> yield;  // discoveries a second, the last time
    double weight = 0;
  };

  double amount_of(const Spent& spent) const;
  bool start_round();
  void weigh_turns();

  bool counts_runs_;
  double budget_;  // in runs or in seconds
  size_t tasks_;
  double used_ = 0;
  double round_limit_ = 0;   // `used_` at the end of this round
  double round_weight_ = 0;  // of the turns that are left in it
  size_t rounds_ = 0;
  std::vector<Turn> turns_;
  size_t round_size_ = 0;  // the turns that take part, from the first
  size_t position_ = 0;
  bool skimming_ = false;
};

}  // namespace kerf
