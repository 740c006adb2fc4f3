#include "search/schedule.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace kerf {
namespace {

// A timed search first skims every kernel with its first engine, so that shallow faults show at
// once.
constexpr double kSkimSecondsPerTask = 0.01;
// The rounds after that double, because libFuzzer reruns its inputs at the start of each turn.
constexpr double kSecondsPerTurn = 0.125;
// Less than this is not worth a round of process starts.
constexpr double kShortestRound = 0.02;

// A turn that found nothing new keeps this much of its share, since a deep fault gives no sign.
constexpr double kIdleShare = 1.0 / 3;
constexpr double kMostEagerness = 4;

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
      budget_(plan.runs ? share_of_runs(*plan.runs, plan.jobs, worker) : plan.seconds),
      tasks_(plan.tasks.size()) {
  for (const Engine engine : plan.engines) {
    for (size_t task = 0; task < plan.tasks.size(); ++task) turns_.push_back({task, engine});
  }
}

double Schedule::amount_of(const Spent& spent) const {
  return counts_runs_ ? static_cast<double>(spent.runs) : spent.seconds;
}

void Schedule::weigh_turns() {
  // The walk is finite, and has its share until it is done.
  const auto is_judged = [](const Turn& turn) {
    return turn.yield && turn.engine != Engine::edges;
  };
  double yields = 0, judged = 0;
  for (const Turn& turn : turns_) {
    yields += is_judged(turn) ? turn.yield.value_or(0) : 0;
    judged += is_judged(turn) ? 1 : 0;
  }
  round_weight_ = 0;
  for (Turn& turn : std::span(turns_).first(round_size_)) {
    const double eagerness =
        is_judged(turn) && yields > 0 ? turn.yield.value_or(0) * judged / yields : 1;
    turn.weight = weight_of(turn.engine) *
                  (kIdleShare + (1 - kIdleShare) * std::min(eagerness, kMostEagerness));
    round_weight_ += turn.weight;
  }
}

bool Schedule::start_round() {
  std::erase_if(turns_, [](const Turn& turn) { return turn.exhausted; });
  const double left = budget_ - used_;
  if (turns_.empty() || left <= (counts_runs_ || rounds_ == 0 ? 0 : kShortestRound)) return false;
  skimming_ = !counts_runs_ && rounds_ == 0;
  round_size_ = skimming_ ? tasks_ : turns_.size();
  const auto turns = static_cast<double>(round_size_);
  const double length = kSecondsPerTurn * turns * std::exp2(rounds_++);
  round_limit_ = counts_runs_ || left < 2 * length ? budget_ : used_ + length;
  if (skimming_) round_limit_ = std::min(budget_, kSkimSecondsPerTask * turns);
  weigh_turns();
  position_ = 0;
  return true;
}

std::optional<Slice> Schedule::next() {
  if (position_ == round_size_ && !start_round()) return std::nullopt;
  const Turn& turn = turns_[position_];
  // However little time there is, each kernel gets a first case.
  if (used_ >= budget_ && !skimming_) return std::nullopt;
  const double amount = std::max(round_limit_ - used_, 0.0) * turn.weight / round_weight_;
  if (!counts_runs_) return Slice{turn.task, turn.engine, amount};
  return Slice{turn.task, turn.engine, kInfinity, static_cast<uint64_t>(std::ceil(amount))};
}

void Schedule::settle(const Spent& spent) {
  Turn& turn = turns_[position_++];
  turn.exhausted = spent.exhausted;
  used_ += amount_of(spent);
  round_weight_ -= turn.weight;
  if (!counts_runs_ && spent.seconds > 0)
    turn.yield = static_cast<double>(spent.discoveries) / spent.seconds;
}

double Schedule::share_done(const Spent& running) const {
  return budget_ > 0 && rounds_ > 0 ? std::min(1.0, (used_ + amount_of(running)) / budget_) : 0;
}

}  // namespace kerf
