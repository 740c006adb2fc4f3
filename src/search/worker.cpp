#include "search/worker.h"

#include <fmt/format.h>

#include <malloc.h>
#include <deque>

#include "numeric/error.h"
#include "run/guarded_buffer.h"
#include "search/explorer_watch.h"
#include "search/schedule.h"
#include "signature/structure.h"
#include "targets/adapters.h"
#include "triage/identity.h"
#include "triage/known_review.h"
#include "triage/triage.h"

namespace kerf {
namespace {

constexpr double kWatchInterval = 0.004;
// After so many deaths by a signal, explorers go on in the same process.
constexpr uint64_t kDeathsBeforeSurviving = 8;
// For an engine that has no list of cases.
constexpr uint64_t kDrawnFirstPass = 256;

int64_t largest_case(const Plan& plan) {
  double largest = 0;
  for (const Task& task : plan.tasks) {
    largest = std::max(largest, static_cast<double>(task.space.max_elements));
    for (const Task::Saved& saved : task.saved) {
      for (const Case& c : saved.calls) {
        largest = std::max(largest, footprint(task.space.op, sizes_of(task.space.op, c)));
      }
    }
  }
  return static_cast<int64_t>(largest);
}

class Worker {
 public:
  Worker(Plan& plan, unsigned number, Progress* progress, WorkerStatus& status,
         const Channel& supervisor)
      : plan_(plan),
        number_(number),
        progress_(progress),
        status_(status),
        supervisor_(supervisor),
        history_(largest_case(plan)),
        schedule_(plan, number),
        budget_(plan),
        is_prepared_(plan.tasks.size()),
        has_walked_(plan.tasks.size()) {
    starting(
        [&] {
          targets_.emplace_back(plan.target.spec);
          if (plan.second_target) targets_.emplace_back(plan.second_target->spec);
          targets_.front().open_session();
        },
        0);
    for (uint32_t task = 0; task < plan.tasks.size(); ++task) {
      probers_.emplace_back(plan.tasks[task], target_of(task), peer_of(task), plan.timeout,
                            budget_);
      triages_.emplace_back(plan, task, probers_.back(), budget_, buckets_of(task),
                            listener_for(task));
    }
    cpu_mark_ = cpu_clock();
  }

  void run() {
    for (size_t task = 0; task < plan_.tasks.size(); ++task) {
      const std::optional<CrewPlace> own = place_in_crew(plan_, task, number_);
      if (own && plan_.tasks[task].saved.size() > own->place) replay_saved(task);
    }
    while (const std::optional<Slice> slice = schedule_.next(budget_.used())) {
      schedule_.settle(run_slice(*slice));
      if (schedule_.has_done_first_passes()) budget_.note_first_passes_done();
    }
    dismiss_explorer();
    status_.seconds_used = budget_.used();
  }

 private:
  LoadedTarget& target_of(size_t task) {
    return plan_.tasks[task].kernel.side == Side::second ? targets_.back() : targets_.front();
  }
  LoadedTarget* peer_of(size_t task) {
    const Side side = plan_.tasks[task].kernel.side;
    return side == Side::only ? nullptr : &targets_[side == Side::first ? 1 : 0];
  }

  Buckets buckets_of(size_t task) const {
    return Buckets({&buckets_[task * Buckets::kSize], Buckets::kSize});
  }

  // Leaves a start-up that takes longer than `least` out of the budget.
  void starting(const std::function<void()>& step, double least) {
    const double start = now_seconds();
    step();
    if (const double taken = now_seconds() - start; taken > least) budget_.excuse(taken);
  }

  double cpu_clock() const {
    return cpu_seconds_used() + (explorer_pid_ > 0 ? cpu_seconds_of(explorer_pid_) : 0);
  }
  // Adds the CPU time since the last charge.
  void charge(double& account) {
    const double before = std::exchange(cpu_mark_, std::max(cpu_mark_, cpu_clock()));
    account += cpu_mark_ - before;
  }

  Triage::Listener listener_for(uint32_t task) {
    return {
        .on_finding =
            [this, task](const Finding& finding) {
              note_finding(progress_[task], finding.verdict.severity);
              supervisor_.send(worker_message::kFinding, to_wire(finding));
              // Or what else the run finds would depend on how soon the supervisor gets a core.
              if (plan_.fails_fast) supervisor_.receive();
            },
        .on_unconfirmed =
            [this, task](const Verdict& verdict) {
              supervisor_.send(worker_message::kUnconfirmed, to_wire(task, verdict));
            },
        .on_long_wait = [this] { status_.activity = Activity::waiting_out_a_hang; },
    };
  }

  void note_finding(Progress& progress, Severity severity) {
    const FirstFailure failure{std::max<uint64_t>(progress.tally.cases, 1), progress.search_seconds,
                               severity};
    if (failure.precedes(progress.tally.first_failure)) progress.tally.first_failure = failure;
    progress.has_error |= severity == Severity::error;
    // The supervisor may stop the search at this finding.
    charge(progress.tally.shrink_seconds);
  }

  // Only once it has an error, since damage from a crash could pass for a failure that no fresh
  // process repeats. An adapter's crash is another process's, and a sanitizer's is its own to
  // report.
  bool may_survive_crashes(size_t task) const {
    const Progress& progress = progress_[task];
    return progress.deaths >= kDeathsBeforeSurviving && progress.has_error &&
           !progress.cannot_survive && !probers_[task].has_hung() && !GuardedBuffer::has_fences() &&
           !is_adapter(plan_.tasks[task].kernel.target.name);
  }

  void replay_saved(size_t task) {
    const std::vector<Task::Saved>& saved = plan_.tasks[task].saved;
    const bool is_owed =
        std::ranges::any_of(saved, [](const Task::Saved& s) { return !s.name.empty(); });
    if ((now_seconds() >= budget_.end() || !run_slice({task, Engine::corpus}).exhausted) &&
        is_owed) {
      supervisor_.send(worker_message::kProblem,
                       fmt::format("--time ended before the corpus was replayed on {}; give more",
                                   title_of(task)));
    }
    if (const uint64_t position = progress_[task].unsupported_saved; position > 0) {
      supervisor_.send(
          worker_message::kProblem,
          fmt::format("{} was not judged, since {} does not support it; move it out of the corpus",
                      saved[position - 1].name, title_of(task)));
    }
  }

  CrewPlace crew() const { return place_in_crew(plan_, task_, number_).value_or(CrewPlace{}); }

  void turn_to(size_t task) {
    if (std::exchange(task_, task) == task) return;
    dismiss_explorer();
    walk_.reset();
    if (std::ranges::count(plan_.engines, Engine::edges) > 0 && !has_walked_[task])
      walk_.emplace(plan_.tasks[task].space);
    if (plan_.engines.empty() || is_prepared_[task] || !plan_.tasks[task].is_searched) return;
    const uint64_t drawn = plan_.engines.front() == Engine::large ? 1 : kDrawnFirstPass;
    const uint64_t cases = walk_ ? walk_->first_pass() : drawn;
    progress_[task].tally.first_pass.cases =
        share_of(cases, plan_.shard.count, plan_.shard.number - 1);
  }

  // Before a task's first case.
  void prepare(size_t task) {
    if (is_prepared_[task]) return;
    is_prepared_[task] = true;
    Prober& prober = probers_[task];
    start_explorer();
    std::optional<std::pair<Case, Verdict>> first_call;
    lending_explorer([&] { first_call = prober.warm_up(); });
    if (prober.never_starts()) {
      supervisor_.send(worker_message::kNote,
                       fmt::format("the first call of {} did not return within {:g} s; if it was "
                                   "still compiling, raise --startup-timeout",
                                   title_of(task), startup_limit(plan_.timeout)));
    }
    review_known(task);
    if (first_call && !plan_.engines.empty())
      examine(task, {first_call->first}, first_call->second);
  }

  void review_known(size_t task) {
    Prober& prober = probers_[task];
    const auto judge_calls = [&](const Kernel& kernel, const Calls& calls) {
      const double start = now_seconds();
      const bool is_known_to_hang = prober.has_hung();
      Judgement judgement = prober.judge(
          kernel, calls, is_known_to_hang ? Prober::Wait::patient : Prober::Wait::whole, false);
      if (judgement.verdict && judgement.verdict->timed_out && !is_known_to_hang) {
        prober.note_hang(calls.back());
        budget_.excuse_hang(now_seconds() - start);
      }
      return judgement;
    };
    std::vector<Review> reviews;
    lending_explorer(
        [&] { reviews = review_entries(plan_.tasks[task], plan_.tasks[task].known, judge_calls); });
    if (reviews.empty()) return;
    supervisor_.send(worker_message::kReviews, to_wire(reviews));
    // It has the entries as they were.
    if (std::ranges::any_of(reviews,
                            [](const Review& r) { return r.result != Review::Result::stands; }))
      dismiss_explorer();
  }

  Spent run_slice(const Slice& slice) {
    if (slice.engine == Engine::edges && has_walked_[slice.task]) return {.exhausted = true};
    Progress& progress = progress_[slice.task];
    const double used_before = budget_.used();
    // Once here, and not in each explorer.
    const bool is_guided = std::ranges::count(plan_.engines, Engine::libfuzzer) > 0;
    if (slice.engine == Engine::libfuzzer ||
        (is_guided && !slice.ends_with_first_pass && !slice.ends_with_first_sizes &&
         slice.engine != Engine::corpus))
      target_of(slice.task).hints();
    if (slice.engine == Engine::libfuzzer && plan_.keeps_units)
      prepare_folder(plan_.units_folder(number_, slice.task), "TMPDIR");
    turn_to(slice.task);
    prepare(slice.task);
    FirstPass& first_pass = progress.tally.first_pass;
    const uint64_t own_pass = share_of(first_pass.cases, crew().size, crew().place);
    const uint64_t discoveries_before = progress.discoveries.count();
    attempts_before_ = progress.attempts();
    Quota& quota = quota_[0];
    quota.engine = slice.engine;
    quota.peer_startup = probers_[slice.task].peer_startup();
    quota.attempts = slice.runs == UINT64_MAX ? UINT64_MAX : attempts_before_ + slice.runs;
    quota.position = slice.ends_with_first_pass ? own_pass : UINT64_MAX;
    quota.case_seconds = slice.case_seconds;
    quota.effort = slice.effort;
    quota.ends_with_first_sizes = slice.ends_with_first_sizes;
    quota.finished = quota.exhausted = false;
    slice_start_ = now_seconds();
    slice_seconds_ = slice.seconds;
    // A crash or a hang ends one explorer, and the next goes on from the following case.
    do {
      run_explorer(slice);
    } while (!quota.finished && progress.attempts() < quota.attempts &&
             progress.position(slice.engine) < quota.position && now_seconds() < deadline());
    charge(progress.search_seconds);
    if (slice.engine != Engine::corpus && slice.engine == plan_.engines.front()) {
      first_pass.done =
          quota.exhausted ? own_pass : std::min(progress.position(slice.engine), own_pass);
      if (slice.ends_with_first_pass) first_pass.seconds += budget_.used() - used_before;
    }
    if (slice.engine == Engine::edges && quota.exhausted) has_walked_[slice.task] = true;
    return {now_seconds() - slice_start_,
            progress.attempts() - attempts_before_,
            quota.exhausted,
            progress.discoveries.count() - discoveries_before,
            first_pass.done == own_pass,
            progress.has_had_listed_sizes};
  }

  double deadline() const { return std::min(slice_start_ + slice_seconds_, budget_.end()); }

  Expedition expedition() {
    return {plan_,
            number_,
            crew(),
            task_,
            walk_ ? &*walk_ : nullptr,
            target_of(task_),
            peer_of(task_),
            progress_[task_],
            quota_[0],
            history_,
            buckets_of(task_),
            probers_[task_]};
  }

  void start_explorer() {
    if (explorer_) return;
    Quota& quota = quota_[0];
    quota.survives_crashes = may_survive_crashes(task_);
    quota.crashes = 0;
    quota.has_leaked = quota.worn_out = quota.is_spoilt = false;
    history_.clear();
    starting([&] { target_of(task_).open_session(); }, kExcusedStartup);
    explorer_ =
        std::make_unique<Process>([&](const Channel& channel) { explore(expedition(), channel); });
    explorer_pid_ = explorer_->pid();
    note_residents();
    if (!probers_[task_].starts_slowly() || !probers_[task_].canary().answered) return;
    starting(
        [&] {
          lending_explorer([&] {
            probers_[task_]
                .caller(Prober::Wait::whole)
                .call(probers_[task_].canary().answered.value(), {});
          });
        },
        0);
  }

  // For one that is between calls, and so leaves an adapter's session in order.
  void dismiss_explorer() {
    explorer_.reset();
    explorer_pid_ = 0;
  }

  void lending_explorer(const std::function<void()>& work) {
    const Quota& quota = quota_[0];
    const bool had_one = explorer_ != nullptr;
    probers_[task_].borrow(std::move(explorer_), !quota.survives_crashes && !quota.is_spoilt);
    work();
    explorer_ = probers_[task_].give_back();
    if (explorer_ || !had_one) return;
    explorer_pid_ = 0;
    target_of(task_).close_session();
  }

  void run_explorer(const Slice& slice) {
    Quota& quota = quota_[0];
    start_explorer();
    const Watched watched = explorer_ ? watch() : Watched::dismissed;
    check_seal(slice.task);
    if (watched == Watched::finished && quota.crashes > 0) dismiss_explorer();
    if (watched == Watched::finished || watched == Watched::dismissed) return;
    const Process::Ending ending = explorer_->finish(watched == Watched::ended ? 1 : 0);
    dismiss_explorer();
    if (quota.has_leaked) after_leak(slice.task);
    if (quota.is_spoilt || !quota.worn_out) target_of(slice.task).close_session();
    if (quota.worn_out || watched == Watched::out_of_time) return;
    if (watched == Watched::cut_short) {
      supervisor_.send(worker_message::kProblem,
                       fmt::format("a call of {} had not returned when --time ended; give more, "
                                   "or a shorter --timeout",
                                   title_of(slice.task)));
    } else if (watched == Watched::stalled) {
      abandon(
          slice,
          fmt::format(
              "got stuck between calls of {}, which may have left a lock taken or damaged memory",
              title_of(slice.task)));
    } else if (watched == Watched::hung && quota.crashes > 0) {
      after_hang_among_crashes(slice);
    } else {
      after_death(slice, watched, ending);
    }
  }

  // The next explorer would fare no better.
  void abandon(const Slice& slice, const std::string& mishap) {
    supervisor_.send(
        worker_message::kProblem,
        fmt::format("the {} engine {}", kEngineNames[static_cast<size_t>(slice.engine)], mishap));
    quota_[0].finished = quota_[0].exhausted = true;
  }

  std::string title_of(size_t task) const {
    const Kernel& kernel = plan_.tasks[task].kernel;
    return fmt::format("{} {} in {}", kernel.op->name, name_of(kernel.dtype()), kernel.place());
  }

  void check_seal(size_t task) const {
    if (quota_.is_intact()) return;
    throw Error(fmt::format("{} has {}", title_of(task), kOverwritten));
  }

  // Caches grow in just the same way, so this is no finding.
  void after_leak(size_t task) {
    target_of(task).close_session();
    leaked_.reset();
    supervisor_.send(worker_message::kNote,
                     fmt::format("{} may leak: memory grew by {} MiB, and its process was replaced",
                                 title_of(task), leak_limit() >> 20U));
  }

  void go() {
    quota_[0].deadline = deadline();
    explorer_->channel().send(explorer_message::kGo);
  }

  Watched watch() {
    const Expedition watched = expedition();
    ExplorerWatch watch(watched, probers_[task_], explorer_->pid(), budget_);
    for (go();;) {
      check_seal(task_);
      status_.seconds_used = budget_.used();
      status_.share_done =
          schedule_.share_done(budget_.used(), watched.progress.attempts() - attempts_before_);
      const bool has_spoken = explorer_->channel().ready(kWatchInterval);
      if (has_spoken || watch.sees_new_call()) {
        watch.note_progress();
        status_.activity = Activity::searching;
        if (const std::optional<Watched> end = has_spoken ? hear() : std::nullopt) return *end;
        // A large case takes that much itself.
        const uint64_t room = (quota_[0].engine == Engine::large ? 3 : 1) * leak_limit();
        if (leaked_.read() > room) quota_[0].has_leaked = true;
      } else if (const std::optional<Watched> end = watch.look(*explorer_)) {
        if ((end == Watched::hung || end == Watched::out_of_memory) && quota_[0].crashes == 0)
          note_hang(watch.call_seconds(), end == Watched::out_of_memory);
        return *end;
      } else if (watch.suspects_hang()) {
        status_.activity = Activity::waiting_out_a_hang;
      }
    }
  }

  // Nothing if the explorer has been told to go on.
  std::optional<Watched> hear() {
    const std::optional<Message> message = explorer_->channel().receive();
    if (message && message->kind == explorer_message::kFinished && quota_[0].finished)
      return Watched::finished;
    if (!message || message->kind != explorer_message::kFailures) return Watched::ended;
    take_failures(message->body);
    if (!explorer_) return Watched::dismissed;
    go();
    return std::nullopt;
  }

  void note_hang(double seconds, bool out_of_memory) {
    Prober& prober = probers_[task_];
    const Calls calls = history_.first(history_.count(), *plan_.tasks[task_].kernel.op);
    if (calls.empty() || (!out_of_memory && prober.has_hung())) return;
    prober.note_hang(calls.back());
    budget_.excuse_hang(seconds);
    slice_start_ += seconds;
  }

  Verdict hang_verdict(const Case& c, bool out_of_memory) const {
    const double timeout = plan_.timeout * patience_for(plan_.tasks[task_].space.op, c);
    return {.check = Check::hang,
            .symptom = "hang",
            .message = hang_message(timeout, out_of_memory),
            .timed_out = true};
  }

  void take_failures(std::string_view message) {
    const Op& op = *plan_.tasks[task_].kernel.op;
    // All before the first probe, which adds to the history.
    std::vector<std::pair<Calls, Verdict>> failures;
    try {
      for (SeenFailure& seen : from_wire<std::vector<SeenFailure>>(message)) {
        check_structure(op, seen.c);
        failures.emplace_back(history_.first(seen.calls_before, op), seen.verdict)
            .first.push_back(std::move(seen.c));
      }
    } catch (const Error&) {
      // The kernel has scribbled over the explorer's memory, most likely in its last call.
      quota_[0].is_spoilt = true;
      failures = {{history_.first(history_.count(), op),
                   {.check = Check::memory, .message = "overwrites memory"}}};
    }
    for (const auto& [calls, verdict] : failures) examine(task_, calls, verdict);
  }

  // An earlier crash may have left a lock taken, so only a fresh process can tell if this is a
  // hang.
  void after_hang_among_crashes(const Slice& slice) {
    Progress& progress = progress_[slice.task];
    progress.cannot_survive = true;
    const Calls calls = history_.first(history_.count(), *plan_.tasks[slice.task].kernel.op);
    if (!calls.empty()) examine(slice.task, {calls.back()}, hang_verdict(calls.back(), false));
    // A sweep owes an answer for each of its parts.
    if (slice.engine != Engine::sweep) return;
    --progress.taken[static_cast<size_t>(Engine::sweep)];
    --progress.tally.cases;
    --progress.tally.by_engine[static_cast<size_t>(Engine::sweep)];
  }

  void after_death(const Slice& slice, Watched watched, const Process::Ending& ending) {
    const bool hung = watched != Watched::ended;
    const Kernel& kernel = plan_.tasks[slice.task].kernel;
    const Calls calls = history_.first(history_.count(), *kernel.op);
    if (calls.empty()) {
      abandon(slice, fmt::format("{} before its first call of {} {}", ending.description,
                                 kernel.info.name, name_of(kernel.dtype())));
      return;
    }
    ++progress_[slice.task].deaths;
    // The quarantine has to deal with an exit, and with a crash among threads.
    progress_[slice.task].cannot_survive |= quota_[0].survives_crashes && quota_[0].crashes == 0;

    const Buckets buckets = buckets_of(slice.task);
    // A hang costs enough that one is a pattern.
    buckets[input_key(kernel, calls.back())].deaths_in_a_row += hung ? 2 : 1;
    const Verdict seen =
        hung ? hang_verdict(calls.back(), watched == Watched::out_of_memory)
             : Verdict{Check::crash, Severity::error, ending.name, ending.description};
    progress_[slice.task].tally.add(*kernel.op, calls.back(), {.verdict = seen}, slice.engine);
    progress_[slice.task].failures.note(*kernel.op, calls.back(), seen);
    if (buckets.is_worth_a_look(failure_key(plan_.tasks[slice.task], calls.back(), seen)))
      examine(slice.task, calls, seen);
  }

  // Its time comes out of the whole budget, and not out of the running slice.
  void examine(size_t task, const Calls& calls, const Verdict& seen) {
    if (calls.empty()) return;
    const double start = now_seconds();
    status_.activity = Activity::shrinking;
    charge(progress_[task].search_seconds);
    lending_explorer([&] { triages_[task].examine(calls, seen); });
    charge(progress_[task].tally.shrink_seconds);
    status_.activity = Activity::searching;
    slice_start_ += now_seconds() - start;
  }

  Plan& plan_;
  unsigned number_;
  Progress* progress_;
  WorkerStatus& status_;
  const Channel& supervisor_;
  std::deque<LoadedTarget> targets_;
  CallHistory history_;
  Schedule schedule_;
  TimeBudget budget_;
  SharedArray<Quota> quota_{1};
  // One mapping for all tasks, since each further one makes every fork slower.
  SharedArray<Buckets::Bucket> buckets_{plan_.tasks.size() * Buckets::kSize};
  std::deque<Prober> probers_;
  std::deque<Triage> triages_;
  std::vector<bool> is_prepared_, has_walked_;  // by task
  MemoryGauge leaked_;

  size_t task_ = SIZE_MAX;  // whose turn it is
  std::optional<EdgeWalk> walk_;
  std::unique_ptr<Process> explorer_;
  pid_t explorer_pid_ = 0;  // also while it is lent
  double slice_start_ = 0, slice_seconds_ = 0;
  uint64_t attempts_before_ = 0;
  double cpu_mark_ = 0;
};

}  // namespace

void run_worker(Plan& plan, unsigned worker, Progress* progress, WorkerStatus& status,
                const Channel& supervisor) {
  become_tree_root();
  // Every case and probe frees what the next allocates, which the default limits would hand back to
  // the system.
  mallopt(M_MMAP_THRESHOLD, 1 << 24);
  mallopt(M_TRIM_THRESHOLD, 1 << 26);
  try {
    Worker(plan, worker, progress, status, supervisor).run();
  } catch (const std::exception& error) {
    supervisor.send(worker_message::kProblem, fmt::format("a worker stopped: {}", error.what()));
  }
  supervisor.send(worker_message::kDone);
}

}  // namespace kerf
