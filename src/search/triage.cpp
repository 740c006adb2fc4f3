#include "search/triage.h"

#include <algorithm>
#include <bit>

#include "judge/judge.h"
#include "search/boundary.h"
#include "search/flakiness.h"
#include "search/shrink.h"
#include "signature/structure.h"
#include "targets/adapters.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

constexpr int kFurtherReplays = 2;
// A flaky kernel passes alone and then fails after other calls at most one time in four.
constexpr int kStateReplays = 4;
constexpr double kQuickStart = 0.25;
constexpr int kMostWatches = 4;
constexpr uint64_t kMostTries = 2000;
constexpr double kFlakyShrinkSeconds = 20;
// A framework may take seconds to start and compile for each probe.
constexpr double kFreshShrinkSeconds = 60;
constexpr uint64_t kSmallWork = 8;
constexpr uint64_t kLargeWork = 500;
// Each probe of a warning climbs the whole ladder of models, and a known fault has a case already.
constexpr double kWarningEffort = kFullEffort / 3;
constexpr double kRepeatEffort = kFullEffort / 6;

uint64_t work_of(const Op& op, const Case& c) {
  return static_cast<uint64_t>(work(op, sizes_of(op, c)));
}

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

IsolatedCaller& Triage::caller(bool hurry) {
  if (!caller_) caller_.emplace(task_.kernel, patience_, &target_, peer_);
  caller_->set_timeout(hurry ? std::min(patience_, kShortPatience * target_.info().patience)
                             : patience_);
  return *caller_;
}

Judgement Triage::probe(const Calls& calls, Probing probing) {
  Judgement judgement;
  for (uint64_t i = 0; i < probing.tries && now_seconds() < probing.deadline; ++i) {
    judgement = !probing.fresh && calls.size() == 1
                    ? judge(task_.kernel, calls[0], caller(probing.hurry), Scrutiny::screen)
                    : judge_afresh(task_.kernel, calls, caller(probing.hurry), Scrutiny::screen);
    if (judgement.verdict && judgement.verdict->severity == Severity::error) break;
  }
  return judgement;
}

Failure Triage::plainest(const Failure& failure, Probing probing) {
  const bool is_known = task_.known.has_condition_for(failure.c, failure.verdict.check);
  return tame(task_.space, failure, [&](const Case& c) {
    Judgement judgement = probe({c}, probing);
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

Finding Triage::draft_of(const Suspect& suspect) const {
  return task_.known.marked(make_finding(task_.kernel, position_, suspect.verdict, suspect.calls));
}

// The gravest finding that this failure is, or is likely to turn out as.
const Finding* Triage::cover_of(const Suspect& suspect) const {
  const Finding draft = draft_of(suspect);
  const Verdict& seen = suspect.verdict;
  // These are too dear to find out that their further classes are bystanders.
  const bool dear_warning =
      is_tolerated(seen.check) && work_of(task_.space.op, suspect.calls.back()) > kLargeWork;
  const auto is_alike = [&](const Finding& known) {
    if (known.known != draft.known || known.verdict.check != seen.check) return false;
    if (dear_warning)
      return (known.verdict.symptom == kInGradient) == (seen.symptom == kInGradient);
    return seen.timed_out && (known.input.values & ~draft.input.values) == 0;
  };
  const Finding* cover = nullptr;
  for (const Finding& known : found_) {
    const bool is_milder = known.verdict.check == seen.check && !known.overflows_16_bits();
    if (is_milder && draft.overflows_16_bits()) continue;
    const bool graver = cover == nullptr || known.verdict.severity > cover->verdict.severity;
    if (graver && (covers(known, draft) || is_alike(known))) cover = &known;
  }
  return cover;
}

// A broken kernel fails on inputs of every class and size. Those that a finding covers can give no
// more than a better case, so they share a few looks, and large ones get none.
bool Triage::is_worth_a_look(const Suspect& suspect, Stage stage) const {
  const Case& c = suspect.calls.back();
  const Verdict& seen = suspect.verdict;
  const Finding* cover = found_.empty() ? nullptr : cover_of(suspect);
  if (cover == nullptr) {
    // The search has counted the sightings.
    if (stage == Stage::sighted) return true;
    const bool is_first = seen.timed_out ? !has_hung_ : found_.empty();
    return buckets.is_worth_a_look(failure_key(task_, c, seen, 1)) || is_first;
  }
  const uint64_t size = work_of(task_.space.op, c);
  // In a long sum these two can hide an error, which taming brings out.
  const bool may_hide = stage == Stage::sighted && cover->verdict.severity != Severity::error &&
                        (seen.check == Check::precision || seen.check == Check::conditioning);
  const uint64_t known_size = work_of(task_.space.op, cover->calls.back());
  const bool is_smaller = 2 * size <= known_size;
  // A habit needs no better case than a small one that no other model would admit. But a longer row
  // may reach with plain numbers what took extreme ones in a short row.
  const bool is_settled = is_tolerated(seen.check) && known_size <= kSmallWork &&
                          cover->verdict.also_named.empty() &&
                          (cover->input.values == 0 || size <= kSmallWork);
  if ((size > kLargeWork || is_settled) && !may_hide && !is_smaller) return false;
  const uint64_t size_class = stage == Stage::sighted ? std::bit_width(size) / 2 : 0;
  return buckets.is_worth_a_look(stable_hash(
      to_wire(stage, cover->id, seen.check, seen.is_convincing(), is_smaller, size_class)));
}

std::optional<Triage::Suspect> Triage::reproduce(const Calls& calls, const Verdict& seen) {
  const std::optional<Verdict> alone = probe({calls.back()}, {.fresh = true}).verdict;
  if (alone && alone->severity >= seen.severity) return Suspect{{calls.back()}, *alone};
  const std::optional<Verdict> after = probe(calls, {.fresh = true}).verdict;
  if (after && after->check == Check::state) return Suspect{calls, *after};
  // What a call has damaged may give way only in a later one.
  const auto is_damage = [](Check check) {
    return check == Check::crash || check == Check::memory;
  };
  for (auto c = calls.rbegin() + 1; is_damage(seen.check) && c != calls.rend(); ++c) {
    const std::optional<Verdict> earlier = probe({*c}, {}).verdict;
    if (earlier && is_damage(earlier->check)) return Suspect{{*c}, *earlier};
  }
  return std::nullopt;
}

Triage::Suspect Triage::reduce(const Suspect& suspect, Probing probing) {
  if (probing.fresh)
    probing.deadline = std::min(probing.deadline, now_seconds() + kFreshShrinkSeconds);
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
  const auto meets_a_condition = [&](const Calls& calls) {
    return std::any_of(calls.begin(), calls.end(), [&](const Case& c) {
      return task_.known.has_condition_for(c, first.check);
    });
  };
  const bool is_known = meets_a_condition(suspect.calls);
  Verdict verdict = first;
  const auto still_fails = [&](const Calls& candidate) {
    // Another kind of input is likely to fail for another reason.
    const std::string new_kind = input_class(task_.kernel, candidate.back(), first.check).kind;
    if (!is_within(new_kind, kind)) return false;
    if (meets_a_condition(candidate) != is_known) return false;
    if (needs_mask && (value_classes(op, candidate.back()) & kNegativeInfinity) == 0) return false;
    const std::optional<Verdict> now = probe(candidate, probing).verdict;
    if (!now || (now->ratio > 0 && now->ratio < least_ratio)) return false;
    // The calls that tell a `batch` or `layout` failure from a wrong value are flaky too.
    if (probing.tries > 1 ? now->severity != first.severity : !now->same_failure(first))
      return false;
    verdict = *now;
    if (!new_kind.empty()) kind = new_kind;
    return true;
  };
  double effort = is_tolerated(first.check) ? kWarningEffort : kFullEffort;
  if (cover_of(suspect) != nullptr) effort = kRepeatEffort;
  Calls calls = shrink(task_.space, suspect.calls, still_fails, effort);
  return {std::move(calls), std::move(verdict)};
}

bool Triage::confirm(const Suspect& suspect) {
  const bool hang = suspect.verdict.timed_out;
  const Finding draft = draft_of(suspect);
  const auto outdoes = [&](const Finding& known) {
    // A smaller case of a known hang is not worth the wait.
    return covers(known, draft) && (known.id != draft.id || hang || !draft.is_better_than(known));
  };
  if (std::any_of(found_.begin(), found_.end(), outdoes)) return true;

  if (hang) listener_.on_long_wait();
  IsolatedCaller fresh_run = fresh_caller();
  const double start = now_seconds();
  const Judgement judgement = judge_afresh(task_.kernel, suspect.calls, fresh_run, Scrutiny::exact);
  const bool starts_quickly = now_seconds() - start < kQuickStart;
  const std::optional<Verdict>& verdict = judgement.verdict;
  if (verdict && verdict->timed_out) {
    note_hang();
  } else {
    patience_ = std::clamp(4 * fresh_run.last_duration(), patience_, timeout_);
  }
  if (!verdict || verdict->severity < suspect.verdict.severity) return false;

  const bool needs_history = verdict->check == Check::state;
  Finding finding =
      draft_of({needs_history ? suspect.calls : Calls{suspect.calls.back()}, *verdict});
  // A hang takes too long to ask again, and luck does not land within a laxer model.
  const bool asks_again = !verdict->timed_out && !is_tolerated(verdict->check);
  if (asks_again && !repeats(finding, fresh_run, starts_quickly)) return false;
  if (!finding.flaky.is_flaky()) {
    finding.boundary =
        find_boundary(task_, suspect.calls.back(), judgement, caller(verdict->timed_out));
  }
  if (add_finding(found_, finding)) listener_.on_finding(finding);
  return true;
}

// An adapter's kernel runs in a new session either way, and starting it all again takes seconds.
IsolatedCaller Triage::fresh_caller() const {
  const bool adapter = is_adapter(task_.kernel.target.name);
  return {task_.kernel, timeout_, adapter ? &target_ : nullptr, adapter ? peer_ : nullptr};
}

// What depends on addresses, a damaged heap or a race may have failed by luck. False if a replay
// could not be relied on; otherwise the finding gets its rate, if it has one.
bool Triage::repeats(Finding& finding, IsolatedCaller& fresh_run, bool starts_quickly) const {
  const Verdict& verdict = finding.verdict;
  const bool adapter = is_adapter(task_.kernel.target.name), state = verdict.check == Check::state;
  const int replays = adapter ? 0 : kFurtherReplays;
  for (int replay = 0; replay < (state ? kStateReplays : replays); ++replay) {
    const auto again =
        judge_afresh(task_.kernel, finding.calls, fresh_run, Scrutiny::screen).verdict;
    if (!again || again->severity < verdict.severity || (state && again->check != Check::state))
      return false;
  }
  const bool dies = verdict.check == Check::crash || verdict.check == Check::memory;
  if (state || verdict.severity != Severity::error || (adapter && dies && !starts_quickly))
    return true;
  IsolatedCaller fork(task_.kernel, timeout_, &target_, peer_);
  const Case& c = finding.calls.back();
  if (fails_steadily(task_.kernel, c, adapter || !dies ? fresh_run : fork)) return true;
  const std::optional<Sighting> sighting = watch_for_failures(task_.kernel, c, fresh_run);
  if (!sighting || !sighting->is_repeatable()) return false;
  finding.flaky = sighting->rate;
  return true;
}

bool Triage::pursue_flaky(const Case& c) {
  const auto is_flaky = [](const Finding& finding) { return finding.flaky.is_flaky(); };
  if (std::any_of(found_.begin(), found_.end(), is_flaky)) return true;
  if (++watches_ > kMostWatches) return false;
  IsolatedCaller fresh_run = fresh_caller();
  const auto watch = [&](const Case& tried) -> std::optional<Finding> {
    const std::optional<Sighting> sighting = watch_for_failures(task_.kernel, tried, fresh_run);
    if (!sighting || !sighting->is_repeatable()) return std::nullopt;
    Finding finding = draft_of({{tried}, sighting->verdict});
    finding.flaky = sighting->rate;
    return finding;
  };
  const std::optional<Finding> large = watch(c);
  if (!large) return false;
  const Probing probing{
      .fresh = !large->flaky.in_calls,
      .tries = std::clamp<uint64_t>(large->flaky.tries_to_fail() / 4, 2, kMostTries),
      .deadline = now_seconds() + kFlakyShrinkSeconds};
  const Failure plain = plainest({c, large->verdict}, probing);
  const Finding finding =
      watch(reduce({{plain.c}, plain.verdict}, probing).calls.back()).value_or(*large);
  if (add_finding(found_, finding)) listener_.on_finding(finding);
  return true;
}

bool Triage::pursue_tamed(const Failure& plain, Probing probing) {
  Suspect small = reduce({{plain.c}, plain.verdict}, probing);
  // A large case can hide that plain numbers fail too, behind blind bounds or an overflow.
  const bool is_error = small.verdict.severity == Severity::error && !small.verdict.timed_out;
  if (plain.undecided || (is_error && small.calls[0] != plain.c)) {
    const Op& op = task_.space.op;
    const Failure plainer = plainest({small.calls[0], small.verdict}, probing);
    const bool gains = plain.undecided || plainer.verdict.check != small.verdict.check ||
                       value_classes(op, plainer.c) != value_classes(op, small.calls[0]);
    if (gains && plainer.c != small.calls[0])
      small = reduce({{plainer.c}, plainer.verdict}, probing);
  }
  return confirm(small);
}

bool Triage::pursue(const Suspect& suspect, bool fresh) {
  const Probing probing{.fresh = fresh, .hurry = suspect.verdict.timed_out && !fresh};
  if (suspect.calls.size() > 1) return confirm(reduce(suspect, probing));
  return pursue_tamed(plainest({suspect.calls[0], suspect.verdict}, probing), probing);
}

void Triage::examine(const Calls& calls, const Verdict& seen) {
  if (!is_worth_a_look({{calls.back()}, seen}, Stage::sighted)) return;
  // Most failures are one that is already known, which needs no fresh process to tell.
  const Probing shared{.hurry = seen.timed_out && has_hung_};
  const std::optional<Verdict> again = probe({calls.back()}, shared).verdict;
  const bool tames = again && again->severity >= seen.severity && !seen.timed_out;
  const Failure plain =
      tames ? plainest({calls.back(), *again}, shared) : Failure{calls.back(), seen};
  if (!is_worth_a_look({{plain.c}, plain.verdict}, Stage::tamed)) return;

  // One process serves all probes, which is fast. If its state misleads, each gets a fresh one.
  const std::optional<Verdict> alone =
      tames ? probe({plain.c}, {.fresh = true}).verdict : std::nullopt;
  const bool stands_alone = alone && alone->same_failure(plain.verdict);
  if (stands_alone && pursue_tamed(plain, shared)) return;

  const std::optional<Suspect> original = reproduce(calls, seen);
  // Only now is it clear that the cause is stale state.
  if (original && original->calls.size() > 1 && !is_worth_a_look(*original, Stage::tamed)) return;
  const bool settled = original && ((!stands_alone && pursue(*original, false)) ||
                                    pursue(*original, true) || confirm(*original));
  // The worker waits a suspected hang out, since it may only be slow.
  if (settled || seen.timed_out) return;
  if (seen.severity != Severity::error || !pursue_flaky(calls.back()))
    listener_.on_unconfirmed(seen);
}

}  // namespace kerf
