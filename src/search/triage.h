#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "run/isolated_caller.h"
#include "search/buckets.h"
#include "search/plan.h"
#include "search/taming.h"

namespace kerf {

// Turns the failures that a search meets in one kernel into findings: each is traced to its
// plainest form, shrunk, and confirmed with MPFR in a new run of the program, just as `kerf repro`
// will.
class Triage {
 public:
  struct Listener {
    std::function<void(const Finding&)> on_finding;
    // A failure that no fresh process would repeat.
    std::function<void(const Verdict&)> on_unconfirmed;
    // Before a wait of the whole timeout.
    std::function<void()> on_long_wait;
  };

  Triage(const Task& task, uint32_t position, LoadedTarget& target, LoadedTarget* peer,
         double timeout, Listener listener);

  // `calls` ends with the case that failed as `seen`.
  void examine(const Calls& calls, const Verdict& seen);

  // Whether some call has used up the whole timeout.
  bool has_hung() const { return has_hung_; }
  // For a call in the search that did, though no fresh process would.
  void note_unconfirmed_hang(const Verdict& seen);

  // Ends the process that examine() keeps for its probes.
  void rest() { caller_.reset(); }

  // After this long a call is suspected of hanging. Only the whole timeout convicts it.
  double patience() const { return patience_; }

  Buckets buckets;

 private:
  struct Suspect {
    Calls calls;
    Verdict verdict;
  };

  struct Probing {
    bool fresh = false;  // each probe gets a process of its own
    bool hurry = false;  // a hang is expected, and not waited for long
    uint64_t tries = 1;  // for a flaky failure
    double deadline = kInfinity;
  };

  enum class Stage : uint8_t { sighted, tamed };

  IsolatedCaller& caller(bool hurry);
  Judgement probe(const Calls& calls, Probing probing);
  Failure plainest(const Failure& failure, Probing probing);
  void note_hang();
  Finding draft_of(const Suspect& suspect) const;
  const Finding* cover_of(const Suspect& suspect) const;
  bool is_worth_a_look(const Suspect& suspect, Stage stage) const;
  std::optional<Suspect> reproduce(const Calls& calls, const Verdict& seen);
  bool pursue(const Suspect& suspect, bool fresh);
  bool pursue_tamed(const Failure& plain, Probing probing);
  Suspect reduce(const Suspect& suspect, Probing probing);
  bool confirm(const Suspect& suspect);
  IsolatedCaller fresh_caller() const;
  bool repeats(Finding& finding, IsolatedCaller& fresh_run, bool starts_quickly) const;
  bool pursue_flaky(const Case& c);

  const Task& task_;
  uint32_t position_;
  LoadedTarget& target_;
  LoadedTarget* peer_;
  double timeout_;
  double patience_;
  bool has_hung_ = false;
  int watches_ = 0;  // for flaky failures
  Listener listener_;
  std::optional<IsolatedCaller> caller_;
  std::vector<Finding> found_;
};

}  // namespace kerf
