#include "triage/triage.h"

#include <algorithm>
#include <bit>
#include <set>

#include "judge/judge.h"
#include "signature/structure.h"
#include "targets/adapters.h"
#include "tensor/wire.h"
#include "triage/boundary.h"
#include "triage/causes.h"
#include "triage/flakiness.h"
#include "triage/identity.h"
#include "triage/scope.h"
#include "triage/shrink.h"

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
constexpr double kWorstEffort = kFullEffort / 30;
// In a timed run, MPFR gets only the close calls of a larger case.
constexpr uint64_t kMostExactWork = 4096;

using Wait = Prober::Wait;

uint64_t work_of(const Op& op, const Case& c) {
  return static_cast<uint64_t>(work(op, sizes_of(op, c)));
}

// Simplifying its values has shown that the -inf matters. Where the op gives it a meaning of its
// own, a failure on other extremes that looks the same would hide that one.
bool is_masked(const Op& op, const Case& c) {
  return value_classes(op, c) == kNegativeInfinity &&
         std::any_of(op.notes.begin(), op.notes.end(),
                     [](const EdgeNote& note) { return note.classes == kNegativeInfinity; });
}

std::set<uint32_t> conditions_met(const KnownRules& known, const Calls& calls,
                                  const Verdict& verdict) {
  std::set<uint32_t> numbers;
  for (const Case& c : calls) {
    for (const uint32_t number : known.conditions_for(c, verdict)) numbers.insert(number);
  }
  return numbers;
}

}  // namespace

Triage::Triage(const Plan& plan, uint32_t position, Prober& prober, TimeBudget& budget,
               Buckets buckets, Listener listener)
    : plan_(plan),
      task_(plan.tasks[position]),
      position_(position),
      prober_(prober),
      budget_(budget),
      buckets_(buckets),
      listener_(std::move(listener)) {}

Judgement Triage::probe(const Calls& calls, Probing probing) {
  Judgement judgement;
  for (uint64_t i = 0; i < probing.tries && now_seconds() < probing.deadline; ++i) {
    judgement = prober_.judge(task_.kernel, calls, probing.hurry ? Wait::hurried : Wait::patient,
                              probing.fresh);
    if (judgement.is_error()) break;
  }
  return judgement;
}

Failure Triage::plainest(const Failure& failure, Probing probing) {
  const std::vector<uint32_t> met = task_.known.conditions_met(failure.c);
  return simplify_values(task_.space, failure, [&](const Case& c) {
    Judgement judgement = probe({c}, probing);
    // A new fault must not be traced to a known one that its own case is clear of.
    if (judgement.verdict &&
        !std::ranges::includes(met, task_.known.conditions_for(c, *judgement.verdict)))
      judgement.verdict.reset();
    return judgement;
  });
}

Finding Triage::draft_of(const Suspect& suspect) const {
  return task_.known.marked(make_finding(task_.kernel, position_, suspect.verdict, suspect.calls));
}

const Finding* Triage::cover_of(const Suspect& suspect) const {
  return cover_among(found_, draft_of(suspect),
                     work_of(task_.space.op, suspect.calls.back()) > kLargeWork);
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
    const auto is_hang = [](const Finding& finding) { return finding.verdict.timed_out; };
    const bool is_first = seen.timed_out ? std::ranges::none_of(found_, is_hang) : found_.empty();
    return buckets_.is_worth_a_look(failure_key(task_, c, seen, 1)) || is_first;
  }
  // The finding has to name the laxest rung, however large the case that needs it.
  if (is_laxer(seen, cover->verdict))
    return stage == Stage::sighted || buckets_.is_worth_a_look(failure_key(task_, c, seen, 1));
  const uint64_t size = work_of(task_.space.op, c);
  // In a long sum these two can hide an error, which plainer values bring out.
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
  return buckets_.is_worth_a_look(
      stable_hash(to_wire(stage, cover->id, cover->known, seen.check, seen.grade,
                          seen.is_convincing(), is_smaller, size_class)));
}

std::optional<Triage::Suspect> Triage::reproduce(const Calls& calls, const Verdict& seen) {
  const Probing fresh{.fresh = true, .hurry = seen.timed_out};
  const std::optional<Verdict> alone = probe({calls.back()}, fresh).verdict;
  if (alone && alone->severity >= seen.severity) return Suspect{{calls.back()}, *alone};
  const std::optional<Verdict> after = probe(calls, fresh).verdict;
  if (after && after->check == Check::state) return Suspect{calls, *after};
  // What a call has damaged may give way only in a later one.
  const auto is_damage = [](Check check) {
    return check == Check::crash || check == Check::memory;
  };
  for (auto c = calls.rbegin() + 1; is_damage(seen.check) && c != calls.rend(); ++c) {
    const std::optional<Verdict> earlier = probe({*c}, {.deadline = deadline_}).verdict;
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
  const Op& op = task_.space.op;
  const bool needs_mask = suspect.calls.size() == 1 && is_masked(op, suspect.calls[0]);
  const std::set<uint32_t> conditions = conditions_met(task_.known, suspect.calls, first);
  Verdict verdict = first;
  const auto still_fails = [&](const Calls& candidate) {
    // Another kind of input is likely to fail for another reason.
    const std::string new_kind = input_class(task_.kernel, candidate.back(), first.check).kind;
    if (!is_within(new_kind, kind)) return false;
    if (conditions_met(task_.known, candidate, first) != conditions) return false;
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
  Calls calls = shrink(task_.space, suspect.calls, still_fails, effort, probing.deadline);
  return {std::move(calls), std::move(verdict)};
}

void Triage::record(const Finding& finding) {
  if (add_finding(found_, finding)) listener_.on_finding(finding);
}

bool Triage::is_likely_repeat(const Finding& draft) const {
  return std::ranges::any_of(
      found_, [&](const Finding& known) { return is_likely_repeat_of(known, draft, task_.known); });
}

// Has no verdict for a hang that there is no time to wait out.
Judgement Triage::replay(const Suspect& suspect) {
  const Case& c = suspect.calls.back();
  const Scrutiny scrutiny = plan_.is_timed() && work_of(task_.space.op, c) > kMostExactWork
                                ? Scrutiny::explained
                                : Scrutiny::exact;
  // A warning that fails nothing is not worth a slow start, nor the time of a timed run.
  const bool is_dear =
      plan_.is_timed() || prober_.starts_slowly() || is_adapter(task_.kernel.target.name);
  if (!fails_the_run(suspect.verdict) && is_dear && suspect.calls.size() == 1) {
    Judgement in_place = prober_.judge(task_.kernel, suspect.calls, Wait::whole, false, scrutiny);
    if (!in_place.is_error()) return in_place;
  }
  if (suspect.verdict.timed_out) {
    const bool affords_wait = budget_.affords_wait(plan_.timeout);
    if (prober_.has_hung(c) || !affords_wait) {
      Judgement brief = prober_.judge(task_.kernel, suspect.calls, Wait::patient, true);
      if (!brief.verdict || !brief.verdict->timed_out) return brief;
      if (brief.verdict->message == hang_message(prober_.patience(), false))
        brief.verdict->message = hang_message(plan_.timeout, false);
      return prober_.has_hung(c) ? brief : Judgement();
    }
    listener_.on_long_wait();
  }
  IsolatedCaller& fresh_run = prober_.fresh_caller();
  Judgement judgement = judge_afresh(task_.kernel, suspect.calls, fresh_run, scrutiny);
  if (judgement.verdict && judgement.verdict->timed_out) {
    prober_.note_hang(c);
    budget_.excuse_hang(fresh_run.last_duration());
  } else if (!prober_.starts_slowly()) {
    prober_.note_duration(fresh_run.last_duration());
  }
  return judgement;
}

bool Triage::confirm(const Suspect& suspect) {
  const bool hang = suspect.verdict.timed_out;
  const Finding draft = draft_of(suspect);
  const auto outdoes = [&](const Finding& known) {
    // A smaller case of a known hang is not worth the wait.
    return covers(known, draft) &&
           (!is_same_fault(known, draft) || hang || !is_better_case(draft, known));
  };
  if (std::any_of(found_.begin(), found_.end(), outdoes)) return true;
  if (now_seconds() >= deadline_ && is_likely_repeat(draft)) return true;

  const double start = now_seconds();
  const Judgement judgement = replay(suspect);
  const bool starts_quickly = now_seconds() - start < kQuickStart;
  const std::optional<Verdict>& verdict = judgement.verdict;
  if (!verdict || verdict->severity < suspect.verdict.severity) return false;

  const bool needs_history = verdict->check == Check::state;
  Finding finding =
      draft_of({needs_history ? suspect.calls : Calls{suspect.calls.back()}, *verdict});
  // A hang takes too long to ask again, and luck does not land within a laxer model.
  const bool asks_again =
      !verdict->timed_out && !is_tolerated(verdict->check) && fails_the_run(*verdict);
  if (asks_again && !repeats(finding, starts_quickly)) return false;
  // Probes say nothing about a case that does not fail on every call.
  if (finding.flaky.failed == 0) probe_around(finding, judgement);
  record(finding);
  return true;
}

void Triage::probe_around(Finding& finding, const Judgement& judgement) {
  const bool fails = fails_the_run(finding.verdict);
  const double deadline = deadline_for({finding.calls, finding.verdict});
  if (now_seconds() >= deadline) return;
  const Wait wait = finding.verdict.timed_out ? Wait::hurried : Wait::patient;
  // Forks start faster than new runs, and a process that has failed may be spoilt.
  if (fails) prober_.caller(wait).restart(false);
  Guarded guarded(prober_.caller(wait), prober_.canary());
  std::optional<Failure> worst;
  finding.boundary =
      find_boundary(task_, finding.calls.back(), judgement, guarded, deadline, &worst);
  if (worst && finding.verdict.grade == Grade::last_digits &&
      worst->verdict.grade != Grade::last_digits)
    graver_probe_ = std::move(worst);
  if (!fails || finding.known != 0) return;
  finding.scope = probe_scope(task_, finding, [&](const Case& c) -> std::optional<Judgement> {
    if (now_seconds() >= deadline) return std::nullopt;
    return prober_.judge(task_.kernel, {c}, wait, false);
  });
}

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

bool Triage::pursue_simplified(const Failure& plain, Probing probing) {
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
  const Probing probing{
      .fresh = fresh, .hurry = suspect.verdict.timed_out && !fresh, .deadline = deadline_};
  prober_.caller(Wait::patient).restart(false);
  if (suspect.calls.size() > 1) return confirm(reduce(suspect, probing));
  return pursue_simplified(plainest({suspect.calls[0], suspect.verdict}, probing), probing);
}

void Triage::trace(const Calls& calls, const Verdict& seen) {
  // Most failures are one that is already known, which needs no fresh process to tell.
  const Probing shared{.hurry = seen.timed_out, .deadline = deadline_};
  const std::optional<Verdict> again =
      seen.timed_out ? std::nullopt : probe({calls.back()}, shared).verdict;
  const bool repeats_in_place = again && again->severity >= seen.severity;
  const Failure plain =
      repeats_in_place ? plainest({calls.back(), *again}, shared) : Failure{calls.back(), seen};
  if (!is_worth_a_look({{plain.c}, plain.verdict}, Stage::simplified)) return;

  // One process serves all probes, which is fast. If its state misleads, each gets a fresh one.
  if (repeats_in_place && pursue_simplified(plain, shared)) return;
  if (!fails_the_run(seen) && plan_.is_timed()) return;
  if (now_seconds() >= deadline_ && is_likely_repeat(draft_of({{calls.back()}, seen}))) return;

  prober_.caller(Wait::patient).restart(false);
  const std::optional<Suspect> original = reproduce(calls, seen);
  // Only now is it clear that the cause is stale state.
  if (original && original->calls.size() > 1 && !is_worth_a_look(*original, Stage::simplified))
    return;
  // The shrunk case of a hang needs a whole wait of its own.
  const bool shrinks = !seen.timed_out || budget_.affords_wait(plan_.timeout);
  // What a used process does not repeat can be shrunk only in fresh ones.
  const bool may_share =
      original && (repeats_in_place || seen.timed_out || original->calls.size() > 1);
  if (may_share && shrinks && pursue(*original, false)) return;
  if (original && ((!seen.timed_out && pursue(*original, true)) || confirm(*original))) return;
  // Once the kernel is known to hang, a call that is only slow is cut short too.
  if (seen.timed_out && !prober_.has_hung(calls.back())) return;
  if (seen.severity != Severity::error || seen.timed_out || !pursue_flaky(calls.back()))
    listener_.on_unconfirmed(seen);
}

double Triage::deadline_for(const Suspect& suspect) const {
  if (!fails_the_run(suspect.verdict)) return budget_.deadline_for_warning();
  return budget_.deadline_for_error(cover_of(suspect) == nullptr);
}

// For a warning that there is no time to look into.
void Triage::record_as_seen(const Suspect& suspect) {
  const Finding draft = draft_of(suspect);
  const Finding* cover = cover_of(suspect);
  if ((cover == nullptr || is_laxer(draft.verdict, cover->verdict)) && !is_likely_repeat(draft))
    record(draft);
}

void Triage::note_worst(const Case& c, const Verdict& seen) {
  const Op& op = task_.space.op;
  const auto is_outdone = [&](const Finding& finding) {
    const Verdict& own = finding.verdict;
    return own.check == seen.check && own.severity == seen.severity &&
           own.symptom == seen.symptom && finding.known == 0 &&
           finding.is_outdone_by(seen.wrongness);
  };
  if (std::ranges::none_of(found_, is_outdone)) return;
  const Finding draft = draft_of({{c}, seen});
  const auto finding = std::ranges::find_if(
      found_, [&](const Finding& known) { return is_outdone(known) && covers(known, draft); });
  if (finding == found_.end()) return;
  Verdict verdict = seen;
  const auto is_as_wrong = [&](const Calls& smaller) {
    const std::optional<Verdict> now = probe(smaller, {}).verdict;
    if (!now || !now->same_failure(seen) ||
        now->wrongness < seen.wrongness * (seen.wrongness < 1 ? 0.5 : 1))
      return false;
    verdict = *now;
    return true;
  };
  const Case small = op.is_elementwise()
                         ? c
                         : shrink(task_.space, {c}, is_as_wrong, kWorstEffort, deadline_).back();
  if (!finding->is_outdone_by(verdict.wrongness)) return;
  finding->worst = instance_of(op, small, verdict);
  listener_.on_finding(*finding);
}

void Triage::examine(const Calls& calls, const Verdict& seen) {
  const Suspect sighted{{calls.back()}, seen};
  const double start = now_seconds();
  const bool fails = fails_the_run(seen);
  deadline_ = deadline_for(sighted);
  if (start >= deadline_ && !fails) {
    record_as_seen(sighted);
  } else if ((start < deadline_ || cover_of(sighted) == nullptr) &&
             is_worth_a_look(sighted, Stage::sighted)) {
    trace(calls, seen);
    if (!fails && now_seconds() >= deadline_) record_as_seen(sighted);
  }
  note_worst(calls.back(), seen);
  if (!fails) budget_.charge_warning(now_seconds() - start);
  // The search itself may never meet the narrow range in which a fault is at its worst.
  if (const auto graver = std::exchange(graver_probe_, {})) examine({graver->c}, graver->verdict);
}

}  // namespace kerf
