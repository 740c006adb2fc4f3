#include "search/climber.h"

#include <bit>

#include "generate/value_mutation.h"
#include "signature/reshaping.h"
#include "signature/structure.h"

namespace kerf {
namespace {

constexpr int64_t kMostElements = 2048;
// So many neighbours at once show a slope through the noise of rounding.
constexpr int64_t kNeighbours = 64;
constexpr int kRivalPeaks = 16;
// After so many steps without a gain, a peak counts as half as high.
constexpr double kStepsToHalve = 48;

}  // namespace

Case repeating(const Space& space, const Case& c, int64_t element, int64_t length) {
  if (!space.op.is_elementwise() || !space.pool.empty()) return c;
  Case repeated = take(space.op, in_plain_form(space.op, c), space.op.batch,
                       Recycled<int64_t>(length, element));
  return space.admits(repeated) ? repeated : c;
}

// By the sign and binade of the input, or by the size of the case.
uint64_t Climber::niche_of(const Case& c, int64_t element) const {
  const Tensor& first = c.operands[0];
  if (!space_.op.is_elementwise() || first.size() == 0)
    return std::bit_width<uint64_t>(input_elements(space_.op, c));
  const double x = first.real(element % first.size());
  const int exponent = exponent_of(x);
  // Far from 1, a niche has several binades.
  return 2 * (2048 + (std::abs(exponent) < 16 ? exponent : exponent / 8 * 8)) + (x < 0 ? 1 : 0);
}

void Climber::observe(const Case& c, const Judgement& judgement) {
  const double ratio = judgement.worst_ratio;
  if (ratio == 0 || ratio > 1 || judgement.verdict || judgement.tolerated) return;
  const int64_t element = std::max<int64_t>(judgement.worst_element, 0);
  const auto [entry, is_new] = positions_.try_emplace(niche_of(c, element), peaks_.size());
  if (is_new) peaks_.emplace_back();
  Peak& peak = peaks_[entry->second];
  const bool affordable =
      space_.op.is_elementwise() || input_elements(space_.op, c) <= kMostElements;
  if (!is_new && (ratio <= peak.ratio || !affordable)) return;
  // Ever smaller gains are the top of the noise.
  peak = {c, element, ratio, ratio > 1.03 * peak.ratio ? 0 : peak.idle_steps};
}

Case Climber::step(Rng& rng) {
  const auto promise = [&](const Peak& peak) {
    const bool costly =
        !space_.op.is_elementwise() && input_elements(space_.op, peak.c) > kMostElements;
    return costly ? 0 : peak.ratio / (kStepsToHalve + peak.idle_steps);
  };
  Peak* best = &peaks_[rng.below(std::ssize(peaks_))];
  for (int rival = 1; rival < kRivalPeaks; ++rival) {
    Peak& peak = peaks_[rng.below(std::ssize(peaks_))];
    if (promise(peak) > promise(*best)) best = &peak;
  }
  ++best->idle_steps;
  Case c = repeating(space_, best->c, best->element, kNeighbours);
  Tensor& tensor = c.operands[rng.pick(space_.value_operands())];
  const int64_t scale = random_scale(tensor.dtype(), rng);
  const bool all = space_.op.is_elementwise() || rng.one_in(4);
  for (int64_t i = 0; i < (all ? tensor.size() : std::min<int64_t>(tensor.size(), 1)); ++i)
    nudge(tensor, all ? i : rng.below(tensor.size()), scale, rng);
  space_.finish(c);
  return c;
}

}  // namespace kerf
