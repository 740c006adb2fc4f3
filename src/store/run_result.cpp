#include "store/run_result.h"

#include <algorithm>

#include "signature/structure.h"

namespace kerf {

namespace {

double sharp_share(const Judgement& judgement) {
  return static_cast<double>(judgement.sharp_elements) /
         static_cast<double>(std::max<int64_t>(judgement.elements, 1));
}

void add_counts(Tally& tally, const Judgement& judgement) {
  tally.refused += judgement.fate == Fate::refused ? 1 : 0;
  tally.unsupported += judgement.fate == Fate::unsupported ? 1 : 0;
  tally.failed += judgement.verdict || judgement.tolerated ? 1 : 0;
  if (judgement.elements == 0) return;
  ++tally.compared;
  tally.elements += judgement.elements;
  const double share = sharp_share(judgement);
  tally.gradient_cases += judgement.compared_gradients ? 1 : 0;
  tally.judged_shares += share;
  size_t bin = kNumRatioBins - 1;
  for (double top = 1; bin > 0 && judgement.worst_ratio <= top; top /= 2) --bin;
  ++tally.by_ratio[bin];
  const unsigned classes = judgement.classes == 0 ? 1U : judgement.classes * 2U;
  for (size_t i = 0; i < kNumInputClasses; ++i) {
    if ((classes >> i & 1U) == 0) continue;
    ++tally.compared_by_class[i];
    tally.judged_shares_by_class[i] += share;
  }
  tally.worst_ratio = std::max(tally.worst_ratio, judgement.worst_ratio);
}

void add_share(Tally& tally, ValueClasses classes, double judged) {
  ++tally.nonempty.cases;
  tally.nonempty.judged += judged;
  if (classes != 0) return;
  ++tally.ordinary.cases;
  tally.ordinary.judged += judged;
}

}  // namespace

void Tally::add(const Op& op, const Case& c, const Judgement& judgement, Engine engine,
                bool needs_no_sharp_bound) {
  add_counts(*this, judgement);
  const Sizes sizes = sizes_of(op, c);
  const bool has_numbers = judgement.elements > 0 && !judgement.is_error();
  // A saved case may be there for its refusal, or for its empty result.
  const bool is_replayed = engine == Engine::corpus && judgement.fate != Fate::unsupported &&
                           (judgement.elements == 0 || needs_no_sharp_bound) &&
                           !judgement.is_error();
  if (has_empty_axis(op, sizes) && engine != Engine::corpus) return;
  add_share(*this, judgement.elements > 0 ? judgement.classes : value_classes(op, c),
            is_replayed   ? 1
            : has_numbers ? sharp_share(judgement)
                          : 0);
  gradients_declined += has_numbers && judgement.declined_gradients ? 1 : 0;
  if (has_numbers && judgement.judged_slopes)
    slopes = {slopes.cases + 1, slopes.judged + *judgement.judged_slopes};
  for (size_t i = 0; has_numbers && i < op.inputs.size(); ++i) {
    slopes_by_input[i].cases += judgement.sharp_slopes >> i & 1U;
    slopes_by_input[i].judged += judgement.right_slopes >> i & 1U;
  }
  if (!has_numbers || judgement.sharp_elements == 0) return;
  for (size_t dim = 0; dim < std::min(sizes.size(), kMostDims); ++dim)
    largest[dim] = std::max(largest[dim], sizes[dim]);
  most_elements = std::max(most_elements, input_elements(op, c));
}

void Tally::add(const Judgement& judgement) {
  add_counts(*this, judgement);
  add_share(*this, judgement.classes, sharp_share(judgement));
}

void Tally::skip(const Op& op, const Case& c) {
  ++skipped;
  if (!has_empty_axis(op, sizes_of(op, c))) add_share(*this, value_classes(op, c), 0);
}

Tally& Tally::operator+=(const Tally& other) {
  cases += other.cases;
  compared += other.compared;
  refused += other.refused;
  unsupported += other.unsupported;
  failed += other.failed;
  skipped += other.skipped;
  shrink_seconds += other.shrink_seconds;
  const auto join = [](Share& sum, const Share& more) {
    sum = {sum.cases + more.cases, sum.judged + more.judged};
  };
  join(nonempty, other.nonempty);
  join(ordinary, other.ordinary);
  join(slopes, other.slopes);
  for (size_t i = 0; i < kMaxOperands; ++i) join(slopes_by_input[i], other.slopes_by_input[i]);
  gradient_cases += other.gradient_cases;
  gradients_declined += other.gradients_declined;
  for (size_t i = 0; i < kMostDims; ++i) largest[i] = std::max(largest[i], other.largest[i]);
  most_elements = std::max(most_elements, other.most_elements);
  // The workers share one pass.
  first_pass = {std::max(first_pass.cases, other.first_pass.cases),
                first_pass.done + other.first_pass.done,
                std::max(first_pass.seconds, other.first_pass.seconds)};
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

Tally RunResult::total() const {
  Tally sum;
  for (const Tally& tally : tallies) sum += tally;
  return sum;
}

}  // namespace kerf
