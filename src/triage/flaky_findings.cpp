#include <algorithm>

#include "judge/judge.h"
#include "targets/adapters.h"
#include "triage/flakiness.h"
#include "triage/triage.h"

// Whether a failure comes every time, and the finding for one that does not.
namespace kerf {
namespace {

constexpr int kFurtherReplays = 2;
// A flaky kernel passes alone and then fails after other calls at most one time in four.
constexpr int kStateReplays = 4;
constexpr int kMostWatches = 4;
constexpr uint64_t kMostTries = 2000;
constexpr double kFlakyShrinkSeconds = 20;

}  // namespace

// What depends on addresses, a damaged heap or a race may have failed by luck. False if a replay
// could not be relied on; otherwise the finding gets its rate, if it has one.
bool Triage::repeats(Finding& finding, bool starts_quickly) {
  const Verdict& verdict = finding.verdict;
  const bool adapter = is_adapter(task_.kernel.target.name), state = verdict.check == Check::state;
  const bool is_dear = adapter || prober_.starts_slowly();
  const auto is_late = [&] { return now_seconds() >= budget_.last_moment(); };
  IsolatedCaller& caller = prober_.caller(Wait::whole);
  const int replays = is_dear ? 0 : kFurtherReplays;
  for (int replay = 0; replay < (state ? kStateReplays : replays) && !is_late(); ++replay) {
    const auto again = judge_afresh(task_.kernel, finding.calls, caller, Scrutiny::screen).verdict;
    if (!again || again->severity < verdict.severity || (state && again->check != Check::state))
      return false;
  }
  const bool dies = verdict.check == Check::crash || verdict.check == Check::memory;
  if (state || verdict.severity != Severity::error || (is_dear && dies && !starts_quickly) ||
      is_late())
    return true;
  if (dies) caller.restart(false);
  const Case& c = finding.calls.back();
  if (fails_steadily(task_.kernel, c, caller)) return true;
  const std::optional<Sighting> sighting =
      watch_for_failures(task_.kernel, c, prober_.fresh_caller(), {}, budget_.last_moment());
  if (!sighting || !sighting->is_repeatable()) return false;
  finding.flaky = sighting->rate;
  return true;
}

bool Triage::pursue_flaky(const Case& c) {
  const auto is_flaky = [](const Finding& finding) { return finding.flaky.is_flaky(); };
  if (std::any_of(found_.begin(), found_.end(), is_flaky)) return true;
  if (++watches_ > kMostWatches) return false;
  const auto watch = [&](const Case& tried) -> std::optional<Finding> {
    const std::optional<Sighting> sighting =
        watch_for_failures(task_.kernel, tried, prober_.fresh_caller(), {}, budget_.last_moment());
    if (!sighting || !sighting->is_repeatable()) return std::nullopt;
    Finding finding = draft_of({{tried}, sighting->verdict});
    finding.flaky = sighting->rate;
    return finding;
  };
  const std::optional<Finding> large = watch(c);
  if (!large) return false;
  prober_.caller(Wait::patient).restart(false);
  const Probing probing{
      .fresh = !large->flaky.in_calls,
      .tries = std::clamp<uint64_t>(large->flaky.tries_to_fail() / 4, 2, kMostTries),
      .deadline = std::min(deadline_, now_seconds() + kFlakyShrinkSeconds)};
  const Failure plain = plainest({c, large->verdict}, probing);
  record(watch(reduce({{plain.c}, plain.verdict}, probing).calls.back()).value_or(*large));
  return true;
}

}  // namespace kerf
