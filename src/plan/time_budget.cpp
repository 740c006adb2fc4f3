#include "plan/time_budget.h"

#include <algorithm>
#include <utility>

#include "run/process.h"

namespace kerf {
namespace {

// A run may take a tenth longer than its budget, or 2 s. This much of that is planned for.
constexpr double kUsedGrace = 0.4;
constexpr double kLeastForAnError = 1;

}  // namespace

TimeBudget::TimeBudget(const Plan& plan)
    : plan_(plan),
      start_(now_seconds() - plan.seconds_spent),
      is_firm_(!plan.outlasts_first_pass) {}

double TimeBudget::used() const { return now_seconds() - start_; }

void TimeBudget::excuse_hang(double seconds) {
  if (!std::exchange(has_excused_a_hang_, true) || plan_.outlasts_first_pass) excuse(seconds);
}

bool TimeBudget::affords_wait(double seconds) const {
  return plan_.outlasts_first_pass || !has_excused_a_hang_ || now_seconds() + seconds <= end();
}

double TimeBudget::end() const {
  return plan_.is_timed() && is_firm_ ? start_ + plan_.seconds : kInfinity;
}

double TimeBudget::last_moment() const {
  return end() + kUsedGrace * std::max(plan_.seconds / 10, 2.0);
}

double TimeBudget::deadline_for_error(bool is_new) const {
  if (!plan_.is_timed()) return kInfinity;
  const double left = plan_.seconds - used();
  return std::min(last_moment(),
                  now_seconds() + (is_new ? std::max(left / 2, kLeastForAnError) : left / 8));
}

double TimeBudget::deadline_for_warning() const {
  if (!plan_.is_timed()) return kInfinity;
  const double left = std::min(plan_.seconds / 10 - warning_seconds_, plan_.seconds - used());
  return now_seconds() + left / std::clamp<double>(static_cast<double>(plan_.tasks.size()), 4, 32);
}

}  // namespace kerf
