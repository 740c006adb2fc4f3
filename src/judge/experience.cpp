#include "judge/experience.h"

#include <bit>

namespace kerf {
namespace {

constexpr uint64_t kAlwaysSampled = 128;
constexpr int64_t kUsualElements = 64;
constexpr uint64_t kLongestGap = 256;

uint32_t bit_of(Check check) { return 1U << static_cast<unsigned>(check); }

}  // namespace

bool Experience::is_sampled(uint64_t& counter, int64_t elements) {
  const uint64_t effort = ++counter * (1 + elements / kUsualElements);
  return counter % std::min(std::bit_ceil(effort / kAlwaysSampled + 1), kLongestGap) == 0;
}

void Experience::note(const Verdict& verdict) {
  if (is_tolerated(verdict.check)) warnings_ |= bit_of(verdict.check);
  rounds_factors_ |= verdict.check == Check::precision && verdict.laxness == 0;
}

bool Experience::is_known_for(Check warning) const { return (warnings_ & bit_of(warning)) != 0; }

// Not `conditioning`, nor `precision` beyond a product's operands: in a long sum those can hide an
// error, which triage brings out.
Model Experience::tolerant_model(const Kernel& kernel) const {
  Model model = kernel.model;
  model.flush |= is_known_for(Check::flush);
  model.tail |= is_known_for(Check::tail);
  model.overflow |= is_known_for(Check::overflow);
  model.limit |= is_known_for(Check::limit);
  model.winograd |= is_known_for(Check::winograd);
  model.narrow_factors |= rounds_factors_ && kernel.op->computes_factors && model.is_16_bit() &&
                          model.rounding == Rounding::once;
  return model;
}

}  // namespace kerf
