#include "store/run_result.h"

#include <algorithm>

namespace kerf {

void Tally::add(const Judgement& judgement) {
  refused += judgement.fate == Fate::refused ? 1 : 0;
  unsupported += judgement.fate == Fate::unsupported ? 1 : 0;
  failed += judgement.verdict || judgement.tolerated ? 1 : 0;
  if (judgement.elements == 0) return;
  ++compared;
  elements += judgement.elements;
  const double share =
      static_cast<double>(judgement.sharp_elements) / static_cast<double>(judgement.elements);
  judged_shares += share;
  size_t bin = kNumRatioBins - 1;
  for (double top = 1; bin > 0 && judgement.worst_ratio <= top; top /= 2) --bin;
  ++by_ratio[bin];
  const unsigned classes = judgement.classes == 0 ? 1U : judgement.classes * 2U;
  for (size_t i = 0; i < kNumInputClasses; ++i) {
    if ((classes >> i & 1U) == 0) continue;
    ++compared_by_class[i];
    judged_shares_by_class[i] += share;
  }
  worst_ratio = std::max(worst_ratio, judgement.worst_ratio);
}

Tally& Tally::operator+=(const Tally& other) {
  cases += other.cases;
  compared += other.compared;
  refused += other.refused;
  unsupported += other.unsupported;
  failed += other.failed;
  skipped += other.skipped;
  shrink_seconds += other.shrink_seconds;
  if (other.first_failure.precedes(first_failure)) first_failure = other.first_failure;
  elements += other.elements;
  judged_shares += other.judged_shares;
  worst_ratio = std::max(worst_ratio, other.worst_ratio);
  for (size_t i = 0; i < kNumRatioBins; ++i) by_ratio[i] += other.by_ratio[i];
  for (size_t i = 0; i < by_engine.size(); ++i) by_engine[i] += other.by_engine[i];
  for (size_t i = 0; i < kNumInputClasses; ++i) {
    compared_by_class[i] += other.compared_by_class[i];
    judged_shares_by_class[i] += other.judged_shares_by_class[i];
  }
  return *this;
}

bool RunResult::has_checked(size_t kernel) const {
  const Tally& tally = tallies[kernel];
  // Refusals and empty tensors alone prove nothing, unless they are what saved cases ask about.
  const bool only_replayed = tally.by_engine[static_cast<size_t>(Engine::corpus)] == tally.cases;
  return tally.compared > 0 || (only_replayed && tally.cases > tally.unsupported) ||
         std::any_of(findings.begin(), findings.end(),
                     [&](const Finding& finding) { return finding.kernel == kernel; });
}

Tally RunResult::total() const {
  Tally sum;
  for (const Tally& tally : tallies) sum += tally;
  return sum;
}

}  // namespace kerf
