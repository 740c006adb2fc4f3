#pragma once

#include <memory>
#include <optional>

#include "plan/plan.h"
#include "plan/time_budget.h"
#include "run/isolated_caller.h"
#include "triage/canary.h"

namespace kerf {

// Asks one kernel about cases outside the search, and knows how long its calls may take. It never
// has a process beside the search's: it uses that one, or ends it first.
class Prober {
 public:
  Prober(const Task& task, LoadedTarget& target, LoadedTarget* peer, double timeout,
         TimeBudget& budget);

  // One that is not `sound` is ended as soon as a process is needed.
  void borrow(std::unique_ptr<Process> explorer, bool sound);
  // Also ends any process of its own. Null if the explorer has not survived.
  std::unique_ptr<Process> give_back();

  // Learns how long the kernel takes to start. Gives a failure that only its first call has.
  std::optional<std::pair<Case, Verdict>> warm_up();
  bool never_starts() const { return never_starts_; }

  enum class Wait : uint8_t { hurried, patient, whole };
  IsolatedCaller& caller(Wait wait);
  // With no process yet. Those that it starts are new runs of the program, as in `kerf repro`.
  IsolatedCaller& fresh_caller();
  // In a fresh process if there are earlier calls or `fresh` says so.
  Judgement judge(const Kernel& kernel, const Calls& calls, Wait wait, bool fresh,
                  Scrutiny scrutiny = Scrutiny::screen);

  // After this long a call is suspected of hanging. Only the whole timeout convicts it.
  double patience() const { return patience_; }
  // For a call in the search. Until the kernel has `answered` one, it may still be starting.
  double search_limit(bool answered);
  double peer_startup() const { return peer_startup_; }
  bool starts_slowly() const { return startup_ > 0; }
  void note_duration(double seconds);

  // For a case that has used up the whole timeout.
  void note_hang(const Case& c);
  bool has_hung() const { return !hung_.empty(); }
  bool has_hung(const Case& c) const { return std::ranges::count(hung_, c) > 0; }

  const Canary& canary() const { return canary_; }

 private:
  const Task& task_;
  LoadedTarget& target_;
  LoadedTarget* peer_;
  double timeout_;
  TimeBudget& budget_;
  double patience_;
  double slowest_ = 0;
  std::optional<double> startup_;
  double peer_startup_ = 0;
  bool never_starts_;
  std::vector<Case> hung_;
  Canary canary_;
  std::unique_ptr<Process> explorer_;
  bool is_sound_ = false;
  std::optional<IsolatedCaller> caller_;
};

}  // namespace kerf
