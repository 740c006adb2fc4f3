#pragma once

#include <optional>

#include "search/explorer.h"
#include "search/stall_watch.h"

namespace kerf {

// How an explorer's turn ends.
enum class Watched : uint8_t {
  finished,
  dismissed,
  ended,
  hung,
  out_of_memory,
  stalled,
  out_of_time,
  cut_short,  // out of time, in a call that may be the kernel's first hang
};

// Tells when an explorer that says nothing has died, hung, stalled or used up the budget.
class ExplorerWatch {
 public:
  ExplorerWatch(const Expedition& expedition, Prober& prober, pid_t explorer,
                const TimeBudget& budget);

  // Whether a call has begun since this was last asked.
  bool sees_new_call();
  // After that, or a message.
  void note_progress();
  // Otherwise. Nothing if the explorer is to be left alone.
  std::optional<Watched> look(Process& explorer);

  // Of the call that is running.
  double call_seconds() const { return call_seconds_; }
  bool suspects_hang() const;

 private:
  std::optional<Watched> look_at_call();
  double patience_for_call();

  const Expedition& expedition_;
  Prober& prober_;
  const TimeBudget& budget_;
  Stopwatch call_time_;
  MemoryGauge call_memory_;
  StallWatch between_calls_;
  uint64_t calls_seen_;
  double call_seconds_ = 0;
  std::optional<double> patience_for_call_;
};

}  // namespace kerf
