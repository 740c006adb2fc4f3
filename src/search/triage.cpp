#include "search/triage.h"

#include <algorithm>

#include "judge/judge.h"
#include "search/neighbour.h"
#include "search/shrink.h"
#include "signature/structure.h"
#include "targets/adapters.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

// Of the target's own patience: once a kernel is known to hang, and while a hang shrinks.
constexpr double kShortPatience = 1.0 / 25;
constexpr int kFurtherReplays = 2;
constexpr uint64_t kStateKey = 1;
constexpr uint64_t kLargeWork = 500;

}  // namespace

Triage::Triage(const Task& task, uint32_t position, LoadedTarget& target, LoadedTarget* peer,
               double timeout, Listener listener)
    : task_(task),
      position_(position),
      target_(target),
      peer_(peer),
      timeout_(timeout),
      patience_(std::min(
          timeout, std::max(target.info().patience, peer != nullptr ? peer->info().patience : 0))),
      listener_(std::move(listener)) {}

Judgement Triage::probe(const Calls& calls, bool fresh) {
  if (!caller_) caller_.emplace(task_.kernel, patience_, &target_, peer_);
  caller_->set_timeout(hurry_ ? std::min(patience_, kShortPatience * target_.info().patience)
                              : patience_);
  if (!fresh && calls.size() == 1) return judge(task_.kernel, calls[0], *caller_, Scrutiny::screen);
  return judge_afresh(task_.kernel, calls, *caller_, Scrutiny::screen);
}

Failure Triage::plainest(const Failure& failure, bool fresh) {
  const bool is_known = task_.known.has_condition_for(failure.c, failure.verdict.check);
  return tame(task_.space, failure, [&](const Case& c) {
    Judgement judgement = probe({c}, fresh);
    std::optional<Verdict>& verdict = judgement.verdict;
    if (verdict && !is_known && task_.known.has_condition_for(c, verdict->check)) verdict.reset();
    return judgement;
  });
}

void Triage::note_hang() {
  if (std::exchange(has_hung_, true)) return;
  patience_ =
      std::min(patience_, std::max(kShortPatience * target_.info().patience, patience_ / 16));
}

void Triage::note_unconfirmed_hang(const Verdict& seen) {
  note_hang();
  listener_.on_unconfirmed(seen);
}

bool Triage::is_familiar(const Failure& failure) {
  const uint64_t key = failure_key(task_, failure.c, failure.verdict, 1);
  const bool known = failure.verdict.timed_out ? has_hung_ : !found_.empty();
  return !buckets.is_worth_a_look(key) && known;
}

// A tolerated habit shows on inputs of every class, and each probe of it climbs the whole ladder of
// models. So once it is known, only a few cases of each size get a look.
bool Triage::repeats_a_warning(const Case& c, const Verdict& seen) const {
  if (!is_tolerated(seen.check)) return false;
  const Op& op = task_.space.op;
  const auto size = static_cast<uint64_t>(work(op, sizes_of(op, c)));
  const ValueClasses classes = value_classes(op, c);
  const bool backward = seen.symptom == kInGradient;
  const auto is_like = [&](const Finding& known) {
    return known.verdict.check == seen.check &&
           (known.verdict.symptom == kInGradient) == backward && !known.known_by_condition &&
           (size > kLargeWork || (known.input.values & ~classes) == 0);
  };
  if (std::none_of(found_.begin(), found_.end(), is_like)) return false;
  // In a long sum these two can hide an error, which taming brings out.
  const bool may_hide = seen.check == Check::precision || seen.check == Check::conditioning;
  if (size > kLargeWork && !may_hide) return true;
  return !buckets.is_worth_a_look(
      stable_hash(to_wire(seen.check, backward, std::bit_width(size) / 2)));
}

std::optional<Triage::Suspect> Triage::reproduce(const Calls& calls, const Verdict& seen) {
  const std::optional<Verdict> alone = probe({calls.back()}, true).verdict;
  if (alone && alone->severity >= seen.severity) return Suspect{{calls.back()}, *alone};
  const std::optional<Verdict> after = probe(calls, true).verdict;
  if (after && after->check == Check::state) return Suspect{calls, *after};
  return std::nullopt;
}

Triage::Suspect Triage::reduce(const Suspect& suspect, bool fresh) {
  const Verdict& first = suspect.verdict;
  std::string kind = input_class(task_.kernel, suspect.calls.back(), first.check).kind;
  const double least_ratio = std::min(first.ratio, kConvincingRatio);
  // Taming has shown that the -inf matters. Where the op gives it a meaning of its own, a failure
  // on other extremes that looks the same would hide that one.
  const Op& op = task_.space.op;
  const bool needs_mask =
      suspect.calls.size() == 1 && value_classes(op, suspect.calls[0]) == kNegativeInfinity &&
      std::any_of(op.notes.begin(), op.notes.end(),
                  [](const EdgeNote& note) { return note.classes == kNegativeInfinity; });
  const bool is_known = task_.known.has_condition_for(suspect.calls.back(), first.check);
  Verdict verdict = first;
  Calls calls = shrink(task_.space, suspect.calls, [&](const Calls& candidate) {
    // Another kind of input is likely to fail for another reason.
    const std::string new_kind = input_class(task_.kernel, candidate.back(), first.check).kind;
    if (!is_within(new_kind, kind)) return false;
    if (task_.known.has_condition_for(candidate.back(), first.check) != is_known) return false;
    if (needs_mask && (value_classes(op, candidate.back()) & kNegativeInfinity) == 0) return false;
    const std::optional<Verdict> now = probe(candidate, fresh).verdict;
    if (!now || !now->same_failure(first) || (now->ratio > 0 && now->ratio < least_ratio))
      return false;
    verdict = *now;
    if (!new_kind.empty()) kind = new_kind;
    return true;
  });
  return {std::move(calls), std::move(verdict)};
}

bool Triage::confirm(const Suspect& suspect) {
  const bool hang = suspect.verdict.timed_out;
  const Finding draft =
      task_.known.marked(make_finding(task_.kernel, position_, suspect.verdict, suspect.calls));
  std::vector<Finding> with_draft = found_;
  const bool improves = add_finding(with_draft, draft);
  // A smaller case of a known hang is not worth the wait.
  if (!improves || (hang && with_draft.size() == found_.size())) return true;

  hurry_ = false;
  if (hang) listener_.on_long_wait();
  // An adapter's kernel runs in a new session either way, and starting it all again takes seconds.
  const bool adapter = is_adapter(task_.kernel.target.name);
  IsolatedCaller fresh_run(task_.kernel, timeout_, adapter ? &target_ : nullptr,
                           adapter ? peer_ : nullptr);
  const std::optional<Verdict> verdict =
      judge_afresh(task_.kernel, suspect.calls, fresh_run, Scrutiny::exact).verdict;
  if (verdict && verdict->timed_out) {
    note_hang();
  } else {
    patience_ = std::clamp(4 * fresh_run.last_duration(), patience_, timeout_);
  }
  if (!verdict || verdict->severity < suspect.verdict.severity) return false;
  // What depends on addresses or on a damaged heap may fail once by luck. An interpreter starts too
  // slowly to ask again, and a hang takes too long.
  const bool cheap = !verdict->timed_out && !adapter;
  for (int replay = 0; cheap && replay < kFurtherReplays; ++replay) {
    const auto again =
        judge_afresh(task_.kernel, suspect.calls, fresh_run, Scrutiny::screen).verdict;
    if (!again || again->severity < verdict->severity) return false;
  }

  const bool needs_history = verdict->check == Check::state;
  Finding finding =
      task_.known.marked(make_finding(task_.kernel, position_, *verdict,
                                      needs_history ? suspect.calls : Calls{suspect.calls.back()}));
  if (!needs_history) {
    finding.passes_with = passing_neighbour(task_.space, suspect.calls.back(), [&](const Case& c) {
      if (!task_.space.sendable(c)) return false;
      const Judgement judgement = probe({c}, false);
      return judgement.fate == Fate::compared && !judgement.verdict;
    });
  }
  if (add_finding(found_, finding)) listener_.on_finding(finding);
  return true;
}

bool Triage::pursue(const Suspect& suspect, bool fresh) {
  hurry_ = suspect.verdict.timed_out && !fresh;
  if (suspect.calls.size() > 1) return confirm(reduce(suspect, fresh));
  const Failure plain = plainest({suspect.calls[0], suspect.verdict}, fresh);
  Suspect small = reduce({{plain.c}, plain.verdict}, fresh);
  if (plain.undecided) {
    const Failure plainer = plainest({small.calls[0], small.verdict}, fresh);
    if (plainer.c != small.calls[0]) small = reduce({{plainer.c}, plainer.verdict}, fresh);
  }
  return confirm(small);
}

void Triage::examine(const Calls& calls, const Verdict& seen) {
  if (repeats_a_warning(calls.back(), seen)) return;
  // Most failures are one that is already known, which needs no fresh process to tell.
  hurry_ = seen.timed_out && has_hung_;
  const std::optional<Verdict> again = probe({calls.back()}, false).verdict;
  const Failure failure{calls.back(), again.value_or(seen)};
  const bool familiar = is_familiar(again && !seen.timed_out ? plainest(failure, false) : failure);
  hurry_ = false;
  if (familiar) return;

  const std::optional<Suspect> original = reproduce(calls, seen);
  // Stale state spoils inputs of every class, and each of its probes takes two processes.
  if (original && original->calls.size() > 1 && !buckets.is_worth_a_look(kStateKey) &&
      !found_.empty())
    return;
  // One process serves all probes, which is fast. If its state misleads, each gets a fresh one.
  const bool settled =
      original && (pursue(*original, false) || pursue(*original, true) || confirm(*original));
  // The worker waits a suspected hang out, since it may only be slow.
  if (!settled && !seen.timed_out) listener_.on_unconfirmed(seen);
}

}  // namespace kerf
