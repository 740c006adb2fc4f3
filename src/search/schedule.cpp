#include "search/schedule.h"

#include <algorithm>
#include <cmath>

namespace kerf {
namespace {

// Short at first, so that an interrupted run has seen every kernel; then doubling, because
// libFuzzer reruns its inputs at the start of each turn.
constexpr double kFirstRoundSecondsPerTurn = 0.25;
// Less than this is not worth a round of process starts.
constexpr double kShortestRound = 0.02;

double weight_of(Engine engine) {
  if (engine == Engine::edges) return 3;
  return engine == Engine::random ? 1 : 1.5;
}

double share_of_runs(uint64_t runs, unsigned jobs, unsigned worker) {
  const uint64_t share = runs / jobs + (worker < runs % jobs ? 1 : 0);
  return static_cast<double>(share);
}

}  // namespace

Schedule::Schedule(const Plan& plan, unsigned worker)
    : counts_runs_(plan.runs.has_value()),
      budget_(plan.runs ? share_of_runs(*plan.runs, plan.jobs, worker) : plan.seconds) {
  for (const Engine engine : plan.engines) {
    for (size_t task = 0; task < plan.tasks.size(); ++task) turns_.push_back({task, engine});
  }
  position_ = turns_.size();
}

double Schedule::amount_of(const Spent& spent) const {
  return counts_runs_ ? static_cast<double>(spent.runs) : spent.seconds;
}

bool Schedule::start_round() {
  std::erase_if(turns_, [](const Turn& turn) { return turn.exhausted; });
  const double left = budget_ - used_;
  if (turns_.empty() || left <= (counts_runs_ || rounds_ == 0 ? 0 : kShortestRound)) return false;
  const double length =
      kFirstRoundSecondsPerTurn * static_cast<double>(turns_.size()) * std::exp2(rounds_++);
  round_limit_ = counts_runs_ || left < 2 * length ? budget_ : used_ + length;
  round_weight_ = 0;
  for (const Turn& turn : turns_) round_weight_ += weight_of(turn.engine);
  position_ = 0;
  return true;
}

std::optional<Slice> Schedule::next() {
  if (position_ == turns_.size() && !start_round()) return std::nullopt;
  const Turn& turn = turns_[position_];
  // However little time there is, each kernel gets a first case.
  const bool first_visit = !counts_runs_ && rounds_ == 1 && turn.engine == turns_[0].engine;
  if (used_ >= budget_ && !first_visit) return std::nullopt;
  const double amount =
      std::max(round_limit_ - used_, 0.0) * weight_of(turn.engine) / round_weight_;
  if (!counts_runs_) return Slice{turn.task, turn.engine, amount};
  return Slice{turn.task, turn.engine, kInfinity, static_cast<uint64_t>(std::ceil(amount))};
}

void Schedule::settle(const Spent& spent) {
  Turn& turn = turns_[position_++];
  turn.exhausted = spent.exhausted;
  used_ += amount_of(spent);
  round_weight_ -= weight_of(turn.engine);
}

double Schedule::share_done(const Spent& running) const {
  return budget_ > 0 && rounds_ > 0 ? std::min(1.0, (used_ + amount_of(running)) / budget_) : 0;
}

}  // namespace kerf
