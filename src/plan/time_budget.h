#pragma once

#include "plan/plan.h"

namespace kerf {

// One worker's time. Moments are on the clock of now_seconds(), and infinite in a run that is not
// timed.
class TimeBudget {
 public:
  explicit TimeBudget(const Plan& plan);

  double used() const;
  // For the target's start-up.
  void excuse(double seconds) { start_ += seconds; }
  // Under --time, only the first wait for a hang is excused.
  void excuse_hang(double seconds);

  // Whether there is time for another wait. Without --time there always is.
  bool affords_wait(double seconds) const;

  void note_first_passes_done() { is_firm_ = true; }
  double end() const;
  // A call that is still running then is given up. It leaves time to confirm a failure.
  double last_moment() const;

  // Until when one failure may be shrunk. An error that no finding covers always gets a moment.
  double deadline_for_error(bool is_new) const;
  // For a warning that fails nothing. All of those share a tenth of the budget.
  double deadline_for_warning() const;
  void charge_warning(double seconds) { warning_seconds_ += seconds; }

 private:
  const Plan& plan_;
  double start_;
  bool is_firm_;
  bool has_excused_a_hang_ = false;
  double warning_seconds_ = 0;
};

}  // namespace kerf
