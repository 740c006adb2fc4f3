#include "search/stale_entries.h"

#include <algorithm>
#include <set>

namespace kerf {
namespace {

bool was_searched_in_full(const KnownEntry& entry, const RunResult& result) {
  const auto concerns = [&](const KernelInfo& kernel) {
    return entry.concerns(result.target.spec.name, kernel);
  };
  const std::vector<KernelInfo>& offered = result.target.kernels;
  std::set<uint32_t> searched;
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    if (concerns(result.kernels[i].info) && result.has_checked(i))
      searched.insert(result.kernels[i].index);
  }
  return !searched.empty() &&
         std::ssize(searched) == std::count_if(offered.begin(), offered.end(), concerns);
}

}  // namespace

void review_known_entries(const Plan& plan, RunResult& result) {
  std::set<uint32_t> matched;
  for (const Finding& finding : result.findings) {
    for (const uint32_t number : plan.tasks[finding.kernel].known.matches(finding))
      matched.insert(number);
  }
  result.matched_entries.assign(matched.begin(), matched.end());
  // A diff leaves out what both sides get wrong.
  if (plan.engines.empty() || plan.second_target || result.interrupted || result.stopped_early ||
      !result.sweeps.empty() || !result.problems.empty())
    return;
  for (const KnownEntry& entry : plan.known) {
    if (!matched.contains(entry.number) && was_searched_in_full(entry, result))
      result.stale_entries.push_back(entry.number);
  }
}

}  // namespace kerf
