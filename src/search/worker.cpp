#include "search/worker.h"

#include <fmt/format.h>

#include <deque>

#include "numeric/error.h"
#include "run/guarded_buffer.h"
#include "search/schedule.h"
#include "search/stall_watch.h"
#include "search/triage.h"
#include "signature/structure.h"
#include "targets/adapters.h"

namespace kerf {
namespace {

constexpr double kWatchInterval = 0.004;
// After so many deaths by a signal, explorers go on in the same process.
constexpr uint64_t kDeathsBeforeSurviving = 8;

int64_t largest_case(const Plan& plan) {
  double largest = 0;
  for (const Task& task : plan.tasks) {
    largest = std::max(largest, static_cast<double>(task.space.max_elements));
    for (const Calls& calls : task.saved) {
      for (const Case& c : calls) {
        largest = std::max(largest, footprint(task.space.op, sizes_of(task.space.op, c)));
      }
    }
  }
  return static_cast<int64_t>(largest);
}

// On the call that an explorer is in.
struct CallWatch {
  Stopwatch time;
  MemoryGauge memory;
  bool examined = false;

  void reset() {
    time.reset();
    memory.reset();
    examined = false;
  }
};

enum class Watched : uint8_t { ended, hung, stalled };

class Worker {
 public:
  Worker(const Plan& plan, unsigned number, Progress* progress, WorkerStatus& status,
         const Channel& supervisor)
      : plan_(plan),
        number_(number),
        progress_(progress),
        status_(status),
        supervisor_(supervisor),
        history_(largest_case(plan)),
        schedule_(plan, number) {
    targets_.emplace_back(plan.target.spec);
    if (plan.second_target) targets_.emplace_back(plan.second_target->spec);
    for (uint32_t task = 0; task < plan.tasks.size(); ++task) {
      triages_.emplace_back(plan.tasks[task], task, target_of(task), peer_of(task), plan.timeout,
                            listener_for(task));
    }
  }

  void run() {
    for (size_t task = 0; task < plan_.tasks.size(); ++task) {
      if (!plan_.tasks[task].saved.empty()) run_slice({task, Engine::corpus});
    }
    while (const std::optional<Slice> slice = schedule_.next()) schedule_.settle(run_slice(*slice));
  }

 private:
  LoadedTarget& target_of(size_t task) {
    return plan_.tasks[task].kernel.side == Side::second ? targets_.back() : targets_.front();
  }
  LoadedTarget* peer_of(size_t task) {
    const Side side = plan_.tasks[task].kernel.side;
    return side == Side::only ? nullptr : &targets_[side == Side::first ? 1 : 0];
  }

  Triage::Listener listener_for(uint32_t task) {
    return {
        .on_finding =
            [this, task](const Finding& finding) {
              note_finding(progress_[task], finding.verdict.severity);
              supervisor_.send(worker_message::kFinding, to_wire(finding));
            },
        .on_unconfirmed =
            [this, task](const Verdict& verdict) {
              supervisor_.send(worker_message::kUnconfirmed, to_wire(task, verdict));
            },
        .on_long_wait = [this] { status_.activity = Activity::waiting_out_a_hang; },
    };
  }

  void note_finding(Progress& progress, Severity severity) {
    const FirstFailure failure{progress.tally.cases, examined_after_, severity};
    if (failure.precedes(progress.tally.first_failure)) progress.tally.first_failure = failure;
    progress.has_error |= severity == Severity::error;
    // The supervisor may stop the search at this finding.
    progress.tally.shrink_seconds += cpu_seconds_used() - triage_clock_;
    triage_clock_ = cpu_seconds_used();
  }

  // Only once it has an error, since damage from a crash could pass for a failure that no fresh
  // process repeats. An adapter's crash is another process's, and a sanitizer's is its own to
  // report.
  bool may_survive_crashes(size_t task) const {
    const Progress& progress = progress_[task];
    return progress.deaths >= kDeathsBeforeSurviving && progress.has_error &&
           !progress.cannot_survive && !triages_[task].has_hung() && !GuardedBuffer::has_fences() &&
           !is_adapter(plan_.tasks[task].kernel.target.name);
  }

  Spent run_slice(const Slice& slice) {
    Progress& progress = progress_[slice.task];
    LoadedTarget& target = target_of(slice.task);
    target.open_session();
    const double cpu_before = cpu_seconds_used();
    std::optional<EdgeWalk> walk;
    if (slice.engine == Engine::edges) walk.emplace(plan_.tasks[slice.task].space);
    // Once here, and not in each explorer.
    if (slice.engine == Engine::libfuzzer) {
      target.hints();
      prepare_folder(plan_.units_folder(number_, slice.task), "TMPDIR");
    }
    progress.search_seconds += cpu_seconds_used() - cpu_before;
    const uint64_t attempts_before = progress.attempts();
    const uint64_t discoveries_before = progress.discoveries.count();
    slice_start_ = now_seconds();
    Allowance& allowance = allowance_[0];
    allowance.deadline = slice_start_ + slice.seconds;
    allowance.attempts = slice.runs == UINT64_MAX ? UINT64_MAX : attempts_before + slice.runs;
    allowance.finished = allowance.exhausted = false;
    const Expedition expedition{plan_,
                                number_,
                                slice.task,
                                slice.engine,
                                walk ? &*walk : nullptr,
                                target,
                                peer_of(slice.task),
                                progress,
                                allowance,
                                history_,
                                triages_[slice.task]};
    const auto spent = [&] {
      return Spent{now_seconds() - slice_start_, progress.attempts() - attempts_before,
                   allowance.exhausted, progress.discoveries.count() - discoveries_before};
    };
    // A crash or a hang ends one explorer, and the next goes on from the following case.
    do {
      run_explorer(slice, expedition, spent);
    } while (!allowance.finished && progress.attempts() < allowance.attempts &&
             now_seconds() < allowance.deadline);
    triage_clock_ = cpu_seconds_used();
    triages_[slice.task].rest();
    progress.tally.shrink_seconds += cpu_seconds_used() - triage_clock_;
    return spent();
  }

  void run_explorer(const Slice& slice, const Expedition& expedition,
                    const std::function<Spent()>& spent) {
    Allowance& allowance = allowance_[0];
    allowance.survives_crashes = may_survive_crashes(slice.task);
    allowance.crashes = 0;
    allowance.has_leaked = allowance.worn_out = false;
    history_.clear();
    expedition.target.open_session();
    Process explorer([&](const Channel& channel) { explore(expedition, channel); });
    explorer_ = &explorer;
    const Watched watched = watch(explorer, slice.task, spent);
    const bool hung = watched == Watched::hung;
    explorer_ = nullptr;
    expedition.progress.search_seconds += explorer.cpu_seconds();
    const Process::Ending ending =
        explorer.finish(watched != Watched::ended || allowance.finished ? 0 : 1);
    check_seal(slice.task);
    if (allowance.has_leaked) after_leak(slice.task);
    if (allowance.finished || allowance.worn_out) return;
    expedition.target.close_session();
    if (watched == Watched::stalled) {
      abandon(
          slice,
          fmt::format(
              "got stuck between calls of {}, which may have left a lock taken or damaged memory",
              title_of(slice.task)));
    } else if (hung && allowance.crashes > 0) {
      after_hang_among_crashes(slice);
    } else {
      after_death(slice, hung, ending);
    }
  }

  // The next explorer would fare no better.
  void abandon(const Slice& slice, const std::string& mishap) {
    supervisor_.send(
        worker_message::kProblem,
        fmt::format("the {} engine {}", kEngineNames[static_cast<size_t>(slice.engine)], mishap));
    allowance_[0].finished = allowance_[0].exhausted = true;
  }

  std::string title_of(size_t task) const {
    const Kernel& kernel = plan_.tasks[task].kernel;
    return fmt::format("{} {} in {}", kernel.op->name, name_of(kernel.dtype()), kernel.place());
  }

  void check_seal(size_t task) const {
    if (allowance_.is_intact()) return;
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

  Watched watch(const Process& explorer, size_t task, const std::function<Spent()>& spent) {
    CallWatch call{Stopwatch(explorer.pid())};
    StallWatch between_calls(explorer.pid(), stall_limits(plan_.timeout, peer_of(task) != nullptr));
    uint64_t calls_seen = 0;
    while (true) {
      check_seal(task);
      status_.share_done = schedule_.share_done(spent());
      if (explorer.channel().ready(kWatchInterval)) {
        const std::optional<Message> message = explorer.channel().receive();
        if (!message || message->kind != kFailureMessage) return Watched::ended;
        take_failure(task, message->body);
        call.reset();
        explorer.channel().send(kFailureMessage);
      } else if (std::exchange(calls_seen, history_.count()) != history_.count()) {
        call.reset();
        if (leaked_.read() > leak_limit()) allowance_[0].has_leaked = true;
      } else if (explorer.has_ended()) {
        return Watched::ended;
      } else if (allowance_[0].crashes > 0) {
        // The lock that a crash has left taken may be the heap's, so this can be between calls.
        if (call.time.read() >= triages_[task].patience()) return Watched::hung;
      } else if (history_.in_call()) {
        if (is_hang(explorer, task, call)) return Watched::hung;
      } else if (between_calls.has_stalled(calls_seen + progress_[task].attempts())) {
        return Watched::stalled;
      }
    }
  }

  // Only a whole timeout, or all the memory, convicts a kernel: in a fresh process if its case
  // hangs there too, and otherwise in the explorer, whose call is left to run on.
  bool is_hang(const Process& explorer, size_t task, CallWatch& call) {
    Triage& triage = triages_[task];
    const double elapsed = call.time.read();
    const bool out_of_memory = call.memory.read() > memory_limit();
    if (elapsed < triage.patience() && !out_of_memory) return false;

    if (!triage.has_hung() && !std::exchange(call.examined, true)) {
      const Pause pause(explorer.pid());
      examine(task, history_.first(history_.count(), *plan_.tasks[task].kernel.op), hang_verdict());
    }
    if (!triage.has_hung() && (elapsed >= plan_.timeout || out_of_memory))
      triage.note_unconfirmed_hang(hang_verdict(out_of_memory));
    return triage.has_hung();
  }

  Verdict hang_verdict(bool out_of_memory = false) const {
    return {.check = Check::hang,
            .symptom = "hang",
            .message = hang_message(plan_.timeout, out_of_memory),
            .timed_out = true};
  }

  void take_failure(size_t task, std::string_view message) {
    Case c;
    Verdict verdict;
    uint64_t calls_before = 0;
    try {
      WireReader{message}(c, verdict, calls_before);
      check_structure(*plan_.tasks[task].kernel.op, c);
    } catch (const Error&) {
      // The kernel has scribbled over the explorer's memory, most likely in its last call.
      examine(task, history_.first(history_.count(), *plan_.tasks[task].kernel.op),
              {.check = Check::memory, .message = "overwrites memory"});
      return;
    }
    Calls calls = history_.first(calls_before, *plan_.tasks[task].kernel.op);
    calls.push_back(std::move(c));
    examine(task, calls, verdict);
  }

  // An earlier crash may have left a lock taken, so only a fresh process can tell if this is a
  // hang.
  void after_hang_among_crashes(const Slice& slice) {
    Progress& progress = progress_[slice.task];
    progress.cannot_survive = true;
    const Calls calls = history_.first(history_.count(), *plan_.tasks[slice.task].kernel.op);
    if (!calls.empty()) examine(slice.task, {calls.back()}, hang_verdict());
    // A sweep owes an answer for each of its parts.
    if (slice.engine != Engine::sweep) return;
    --progress.taken[static_cast<size_t>(Engine::sweep)];
    --progress.tally.cases;
    --progress.tally.by_engine[static_cast<size_t>(Engine::sweep)];
  }

  void after_death(const Slice& slice, bool hung, const Process::Ending& ending) {
    const Kernel& kernel = plan_.tasks[slice.task].kernel;
    const Calls calls = history_.first(history_.count(), *kernel.op);
    if (calls.empty()) {
      abandon(slice, fmt::format("{} before its first call of {} {}", ending.description,
                                 kernel.info.name, name_of(kernel.dtype())));
      return;
    }
    ++progress_[slice.task].deaths;
    // The quarantine has to deal with an exit, and with a crash among threads.
    progress_[slice.task].cannot_survive |=
        allowance_[0].survives_crashes && allowance_[0].crashes == 0;
    ++progress_[slice.task].tally.failed;
    const Buckets& buckets = triages_[slice.task].buckets;
    // A hang costs enough that one is a pattern.
    buckets[input_key(kernel, calls.back())].deaths_in_a_row += hung ? 2 : 1;
    const Verdict seen =
        hung ? hang_verdict()
             : Verdict{Check::crash, Severity::error, ending.name, ending.description};
    if (buckets.is_worth_a_look(failure_key(plan_.tasks[slice.task], calls.back(), seen)))
      examine(slice.task, calls, seen);
  }

  // With the budget's clock stopped.
  void examine(size_t task, const Calls& calls, const Verdict& seen) {
    if (calls.empty()) return;
    const double start = now_seconds();
    status_.activity = Activity::shrinking;
    Progress& progress = progress_[task];
    examined_after_ =
        progress.search_seconds + (explorer_ == nullptr ? 0 : explorer_->cpu_seconds());
    triage_clock_ = cpu_seconds_used();
    triages_[task].examine(calls, seen);
    progress.tally.shrink_seconds += cpu_seconds_used() - triage_clock_;
    status_.activity = Activity::searching;
    const double taken = now_seconds() - start;
    slice_start_ += taken;
    allowance_[0].deadline = allowance_[0].deadline + taken;
  }

  const Plan& plan_;
  unsigned number_;
  Progress* progress_;
  WorkerStatus& status_;
  const Channel& supervisor_;
  std::deque<LoadedTarget> targets_;
  CallHistory history_;
  Schedule schedule_;
  SharedArray<Allowance> allowance_{1};
  std::deque<Triage> triages_;
  MemoryGauge leaked_;
  double slice_start_ = 0;
  const Process* explorer_ = nullptr;  // while one runs
  double examined_after_ = 0;  // the CPU time of the search that led to the failure in triage
  double triage_clock_ = 0;
};

}  // namespace

void run_worker(const Plan& plan, unsigned worker, Progress* progress, WorkerStatus& status,
                const Channel& supervisor) {
  found_household();
  try {
    Worker(plan, worker, progress, status, supervisor).run();
  } catch (const std::exception& error) {
    supervisor.send(worker_message::kProblem, fmt::format("a worker stopped: {}", error.what()));
  }
  supervisor.send(worker_message::kDone);
}

}  // namespace kerf
