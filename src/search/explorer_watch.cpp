#include "search/explorer_watch.h"

#include <utility>

namespace kerf {

ExplorerWatch::ExplorerWatch(const Expedition& expedition, Prober& prober, pid_t explorer,
                             const TimeBudget& budget)
    : expedition_(expedition),
      prober_(prober),
      budget_(budget),
      call_time_(explorer),
      between_calls_(explorer, stall_limits(expedition.plan.timeout, expedition.peer != nullptr)),
      calls_seen_(expedition.history.count()) {}

bool ExplorerWatch::sees_new_call() {
  const uint64_t calls = expedition_.history.count();
  return std::exchange(calls_seen_, calls) != calls;
}

void ExplorerWatch::note_progress() {
  prober_.note_duration(std::exchange(call_seconds_, 0));
  patience_for_call_.reset();
  call_time_.reset();
  call_memory_.reset();
}

bool ExplorerWatch::suspects_hang() const {
  return call_seconds_ >= prober_.patience() && !prober_.starts_slowly();
}

std::optional<Watched> ExplorerWatch::look(Process& explorer) {
  if (explorer.has_ended()) return Watched::ended;
  if (expedition_.quota.crashes > 0) {
    // The lock that a crash has left taken may be the heap's, so this can be between calls.
    if (call_time_.read() >= prober_.patience()) return Watched::hung;
    return std::nullopt;
  }
  if (expedition_.history.in_call()) return look_at_call();
  if (now_seconds() >= budget_.last_moment()) return Watched::out_of_time;
  if (between_calls_.has_stalled(calls_seen_ + expedition_.progress.attempts()))
    return Watched::stalled;
  return std::nullopt;
}

double ExplorerWatch::patience_for_call() {
  if (!patience_for_call_) {
    const Op& op = expedition_.plan.tasks[expedition_.task].space.op;
    const Calls calls = expedition_.history.first(expedition_.history.count(), op);
    patience_for_call_ = calls.empty() ? 1 : patience_for(op, calls.back());
  }
  return *patience_for_call_;
}

// Only a whole timeout, or all the memory, convicts a kernel. Until then its call is left alone,
// since it may be compiling under a lock.
std::optional<Watched> ExplorerWatch::look_at_call() {
  const Tally& tally = expedition_.progress.tally;
  call_seconds_ = call_time_.read();
  if (call_memory_.read() > memory_limit()) return Watched::out_of_memory;
  const double limit = prober_.search_limit(tally.compared + tally.failed > 0);
  if (call_seconds_ >= limit && call_seconds_ >= limit * patience_for_call()) return Watched::hung;
  if (now_seconds() < budget_.last_moment() || budget_.affords_wait(expedition_.plan.timeout))
    return std::nullopt;
  const bool may_hang = call_seconds_ >= prober_.patience() && !prober_.has_hung();
  return may_hang ? Watched::cut_short : Watched::out_of_time;
}

}  // namespace kerf
