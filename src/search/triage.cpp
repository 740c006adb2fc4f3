#include "search/triage.h"

#include "judge/judge.h"
#include "search/neighbour.h"
#include "search/shrink.h"

namespace kerf {
namespace {

constexpr double kFirstPatience = 0.25;
// Once a kernel is known to hang, and while a hang shrinks.
constexpr double kShortPatience = 0.01;
// Shrinking tends to the edge of the bound, where a failure convinces nobody.
constexpr double kConvincingRatio = 4;

}  // namespace

Triage::Triage(const Task& task, uint32_t position, LoadedTarget& target, double timeout,
               Listener listener)
    : task_(task),
      position_(position),
      target_(target),
      timeout_(timeout),
      patience_(std::min(timeout, kFirstPatience)),
      listener_(std::move(listener)) {}

std::optional<Verdict> Triage::probe(const Calls& calls, bool fresh) {
  IsolatedCaller& caller = caller_.value();
  if (!fresh && calls.size() == 1)
    return judge(task_.kernel, calls[0], caller, Scrutiny::screen).verdict;
  return judge_afresh(task_.kernel, calls, caller, Scrutiny::screen).verdict;
}

std::optional<Triage::Suspect> Triage::reproduce(const Calls& calls, const Verdict& seen) {
  const std::optional<Verdict> alone = probe({calls.back()}, true);
  if (alone && alone->severity >= seen.severity) return Suspect{{calls.back()}, *alone};
  const std::optional<Verdict> after = probe(calls, true);
  if (after && after->check == Check::state) return Suspect{calls, *after};
  return std::nullopt;
}

Triage::Suspect Triage::reduce(const Suspect& suspect, bool fresh) {
  const Verdict& first = suspect.verdict;
  const std::string kind = input_class(task_.kernel, suspect.calls.back(), first.check).kind;
  const double least_ratio = std::min(first.ratio, kConvincingRatio);
  Verdict verdict = first;
  Calls calls = shrink(task_.space, suspect.calls, [&](const Calls& candidate) {
    // Another kind of input is likely to fail for another reason.
    const std::string new_kind = input_class(task_.kernel, candidate.back(), first.check).kind;
    if (!new_kind.empty() && new_kind != kind) return false;
    const std::optional<Verdict> now = probe(candidate, fresh);
    if (!now || !now->same_failure(first) || (now->ratio > 0 && now->ratio < least_ratio))
      return false;
    verdict = *now;
    return true;
  });
  return {std::move(calls), std::move(verdict)};
}

bool Triage::confirm(const Suspect& suspect) {
  const bool hang = suspect.verdict.check == Check::hang;
  const Finding draft = make_finding(task_.kernel, position_, suspect.verdict, suspect.calls);
  std::vector<Finding> with_draft = found_;
  const bool improves = add_finding(with_draft, draft);
  // A smaller case of a known hang is not worth the wait.
  if (!improves || (hang && with_draft.size() == found_.size())) return true;

  if (hang) listener_.on_long_wait();
  IsolatedCaller fresh_run(task_.kernel, timeout_);
  const std::optional<Verdict> verdict =
      judge_afresh(task_.kernel, suspect.calls, fresh_run, Scrutiny::exact).verdict;
  if (hang && verdict && verdict->check == Check::hang) {
    patience_ = std::min(patience_, std::max(kShortPatience, patience_ / 16));
  } else {
    patience_ = std::clamp(4 * fresh_run.last_duration(), patience_, timeout_);
  }
  if (!verdict || verdict->severity < suspect.verdict.severity) return false;

  const bool needs_history = verdict->check == Check::state;
  Finding finding = make_finding(task_.kernel, position_, *verdict,
                                 needs_history ? suspect.calls : Calls{suspect.calls.back()});
  if (!needs_history) {
    finding.passes_with = passing_neighbour(task_.space, suspect.calls.back(), [&](const Case& c) {
      if (!task_.space.sendable(c)) return false;
      const Judgement judgement =
          judge_afresh(task_.kernel, {c}, caller_.value(), Scrutiny::screen);
      return judgement.fate == Fate::compared && !judgement.verdict;
    });
  }
  if (add_finding(found_, finding)) listener_.on_finding(finding);
  return true;
}

void Triage::examine(const Calls& calls, const Verdict& seen) {
  IsolatedCaller& caller = caller_.emplace(task_.kernel, patience_, &target_);
  const std::optional<Suspect> original = reproduce(calls, seen);
  bool settled = false;
  // One process serves all probes, which is fast. If its state misleads, each gets a fresh one.
  for (const bool fresh : {false, true}) {
    if (!original || settled) break;
    const bool hurry = original->verdict.check == Check::hang && !fresh;
    caller.set_timeout(hurry ? std::min(patience_, kShortPatience) : patience_);
    Suspect suspect = *original;
    if (suspect.calls.size() == 1) {
      Failure plainest = tame(task_.space, {suspect.calls[0], suspect.verdict},
                              [&](const Case& c) { return probe({c}, fresh); });
      suspect = {{std::move(plainest.c)}, std::move(plainest.verdict)};
    }
    const bool state = suspect.verdict.check == Check::state;
    const uint64_t key =
        state ? 0 : failure_key(task_.kernel, suspect.calls.back(), suspect.verdict, 1);
    const bool familiar = !fresh && !found_.empty() && !buckets.is_worth_a_look(key);
    settled = familiar || confirm(reduce(suspect, fresh));
  }
  if (original && !settled) settled = confirm(*original);
  // A suspected hang that returns in the end was only slow.
  if (!settled && seen.check != Check::hang) listener_.on_unconfirmed(seen);
  caller_.reset();
}

}  // namespace kerf
