#include "search/guide.h"

#include "generate/mutation.h"
#include "generate/random_case.h"
#include "generate/value_mutation.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// What a call costs besides its work, in elements.
constexpr double kCostOfACall = 64;
constexpr double kUsualCost = 512;
constexpr int kMostDraws = 64;

uint64_t path_of(std::span<const Hit> hits) {
  uint64_t path = 0;
  for (const Hit& hit : hits) path = (path + hit.counter + 1) * 0x9e3779b97f4a7c15;
  return path;
}

}  // namespace

Guide::Guide(const Space& space, const Hints& hints, Discoveries& discoveries)
    : space_(space),
      hints_(hints),
      discoveries_(discoveries),
      // A requirement may leave no cheap case.
      usual_cost_(std::max(kUsualCost,
                           kCostOfACall + work(space.op, space.fitted(space.uniform_sizes(1))))),
      climber_(space) {}

double Guide::cost_of(const Case& c) const {
  return kCostOfACall + work(space_.op, sizes_of(space_.op, c));
}

void Guide::start_bisection(Rng& rng) {
  const Case& start = rare_paths_.pick(rng);
  if (start.operands[0].size() == 0 || cost_of(start) > kUsualCost) return;
  // Among other elements, one that changes its path may not change that of the call.
  Case c = repeating(space_, start, 0, 1);
  const int operand = rng.pick(space_.value_operands());
  Tensor other = c.operands[operand];
  // Between two bools, or on the way to a NaN, lie bits that no kernel may be sent.
  if (other.size() == 0 || other.dtype() == DType::boolean || space_.pinned[operand]) return;
  const int64_t element = rng.below(other.size());
  mutate_element(space_, hints_, c, other, element, rng);
  if (std::isnan(other.real(element)) || std::isnan(c.operands[operand].real(element))) return;
  bisection_.emplace(std::move(c), operand, element, rank_of(other, element));
}

Case Guide::draw(const Parent& parent, Rng& rng) {
  const int64_t kind = rng.below(16);
  if (!bisection_ && kind == 0 && !rare_paths_.empty()) start_bisection(rng);
  if (bisection_ && !space_.admits(bisection_->next())) bisection_.reset();
  if (bisection_) return bisection_->next();
  if (kind < 3 && !climber_.empty()) return climber_.step(rng);
  std::optional<Case> c;
  if (kind < 11 && !rare_paths_.empty()) {
    c = rare_paths_.pick(rng);
  } else {
    c = parent();
    if (c && cost_of(*c) * rng.unit() > usual_cost_) c.reset();
  }
  if (!c) return random_case(space_, rng);
  do {
    mutate(space_, hints_, *c, rng);
  } while (rng.one_in(3) && space_.admits(*c));
  return *std::move(c);
}

std::optional<Case> Guide::propose(const Parent& parent, Rng& rng) {
  for (int tries = 0; tries < kMostDraws; ++tries) {
    Case c = draw(parent, rng);
    if (space_.admits(c)) return c;
  }
  return std::nullopt;
}

void Guide::observe(const Case& c, const Judgement& judgement) {
  const Recycled<Hit> hits = read_hits();
  // What a failing case leads to mostly fails in the same way, and what a blind one leads to is
  // blind.
  const bool is_blind = 2 * judgement.sharp_elements < judgement.elements;
  if (!hits.empty() && !judgement.verdict && !is_blind)
    rare_paths_.observe(c, cost_of(c), hits, discoveries_, rng_);
  climber_.observe(c, judgement);
  if (!bisection_) return;
  // Another case has come between if this one was skipped, or if libFuzzer has crossed two.
  if (c != bisection_->next() || !bisection_->observe(path_of(hits)) ||
      (bisection_->has_just_begun() && !rng_.one_in(++bisected_[bisection_->pair()]))) {
    bisection_.reset();
  }
  // Paths through a long row are without number.
  if (bisected_.size() > 1U << 14U) bisected_.clear();
}

}  // namespace kerf
