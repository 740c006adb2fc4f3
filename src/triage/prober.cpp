#include "triage/prober.h"

#include <algorithm>

#include "judge/judge.h"
#include "plan/warm_up.h"
#include "targets/adapters.h"
#include "triage/boundary.h"

namespace kerf {
namespace {

// Gives an outcome that is there already, and then passes calls on.
class Recalling final : public Caller {
 public:
  Recalling(Outcome first, Caller& inner) : first_(std::move(first)), inner_(inner) {}
  Outcome call(const Case& c, CallOptions options) override {
    return std::exchange(is_first_, false) ? std::move(first_) : inner_.call(c, options);
  }
  Caller* peer() override { return inner_.peer(); }

 private:
  Outcome first_;
  bool is_first_ = true;
  Caller& inner_;
};

}  // namespace

Prober::Prober(const Task& task, LoadedTarget& target, LoadedTarget* peer, double timeout,
               TimeBudget& budget)
    : task_(task),
      target_(target),
      peer_(peer),
      timeout_(timeout),
      budget_(budget),
      patience_(std::min(
          timeout, std::max(target.info().patience, peer != nullptr ? peer->info().patience : 0))),
      never_starts_(task.never_starts) {}

void Prober::borrow(std::unique_ptr<Process> explorer, bool sound) {
  explorer_ = std::move(explorer);
  is_sound_ = sound;
}

std::unique_ptr<Process> Prober::give_back() {
  if (caller_) {
    explorer_ = caller_->give_back();
    budget_.excuse(caller_->take_startup_seconds());
    caller_.reset();
  }
  return std::move(explorer_);
}

IsolatedCaller& Prober::caller(Wait wait) {
  if (!caller_) {
    caller_.emplace(task_.kernel, patience_, &target_, peer_);
    caller_->set_startup(startup_);
    if (caller_->peer() != nullptr) caller_->peer()->set_startup(peer_startup_);
    if (explorer_ && is_sound_) caller_->borrow(std::move(explorer_));
    explorer_.reset();
  }
  budget_.excuse(caller_->take_startup_seconds());
  const double hurried = std::max(kShortPatience * target_.info().patience, 4 * slowest_);
  caller_->set_timeout(wait == Wait::whole     ? timeout_
                       : wait == Wait::hurried ? std::min(patience_, hurried)
                                               : patience_);
  if (caller_->peer() != nullptr)
    caller_->peer()->set_timeout(wait == Wait::whole ? timeout_ : patience_);
  return *caller_;
}

// An adapter's kernel runs in a new session either way, and starting it all again takes seconds.
IsolatedCaller& Prober::fresh_caller() {
  IsolatedCaller& fresh = caller(Wait::whole);
  fresh.restart(!is_adapter(task_.kernel.target.name));
  return fresh;
}

Judgement Prober::judge(const Kernel& kernel, const Calls& calls, Wait wait, bool fresh,
                        Scrutiny scrutiny) {
  IsolatedCaller& through = caller(wait);
  Judgement judgement = fresh || calls.size() > 1
                            ? judge_afresh(kernel, calls, through, scrutiny)
                            : kerf::judge(kernel, calls[0], through, scrutiny);
  if (canary_.finds_process_spoilt(calls.back(), judgement, through)) through.restart();
  return judgement;
}

std::optional<std::pair<Case, Verdict>> Prober::warm_up() {
  if (never_starts_) {
    startup_ = 0;
    return std::nullopt;
  }
  IsolatedCaller& own = caller(Wait::whole);
  WarmUp warm = kerf::warm_up(task_.space, own);
  double seconds = warm.startup_seconds;
  never_starts_ = warm.timed_out;
  startup_ = own.startup();
  canary_ = {};
  if (warm.answered) canary_.keep(*warm.answered);
  if (warm.answered) note_duration(own.last_duration());
  if (IsolatedCaller* peer = own.peer()) {
    peer->set_startup(std::nullopt);
    seconds += kerf::warm_up(task_.space, *peer).startup_seconds;
    peer_startup_ = peer->startup().value_or(0);
    peer->set_startup(peer_startup_);
  }
  own.take_startup_seconds();
  if (seconds > kSlowStartup) budget_.excuse(seconds);
  if (!warm.answered || warm.outcome.status != Status::ok) return std::nullopt;
  Recalling first(std::move(warm.outcome), own);
  const std::optional<Verdict> verdict =
      kerf::judge(task_.kernel, *warm.answered, first, Scrutiny::screen).verdict;
  if (!verdict || verdict->severity != Severity::error ||
      kerf::judge(task_.kernel, *warm.answered, own, Scrutiny::screen).is_error())
    return std::nullopt;
  return std::pair(*warm.answered, *verdict);
}

double Prober::search_limit(bool answered) {
  if (answered) startup_ = startup_.value_or(0);
  if (!has_hung()) return call_limit(timeout_, startup_);
  const double least = std::max(kShortPatience * target_.info().patience, 4 * slowest_);
  return call_limit(std::min(patience_, std::max(least, patience_ / 16)), startup_);
}

void Prober::note_duration(double seconds) {
  slowest_ = std::max(slowest_, seconds);
  patience_ = std::clamp(4 * seconds, patience_, timeout_);
}

void Prober::note_hang(const Case& c) {
  startup_ = startup_.value_or(0);
  if (caller_) caller_->set_startup(startup_);
  hung_.push_back(c);
}

}  // namespace kerf
