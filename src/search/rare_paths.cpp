#include "search/rare_paths.h"

#include "numeric/recycling.h"

namespace kerf {
namespace {

// Once, twice, three times and more: a loop's first, last and middle rounds differ.
constexpr uint32_t kCountClasses = 4;
constexpr int kRivals = 12;

}  // namespace

void RarePaths::observe(const Case& c, double cost, std::span<const Hit> hits,
                        Discoveries& discoveries, Rng& rng) {
  std::shared_ptr<const Case> kept;
  const auto keep = [&] {
    if (!kept) kept = std::allocate_shared<Case>(RecyclingAllocator<Case>(), c);
    return kept;
  };
  // Taking equals in now and then lets a case drift among all that reach its edge.
  const bool drifts = rng.one_in(8);
  for (const Hit& hit : hits) {
    const size_t key = size_t{hit.counter} * kCountClasses + std::min(hit.count, kCountClasses) - 1;
    if (key >= positions_.size()) positions_.resize(key + 1);
    if (positions_[key] == 0) {
      edges_.push_back({keep(), cost});
      positions_[key] = edges_.size();
      discoveries.note(~key);
    }
    Edge& edge = edges_[positions_[key] - 1];
    edge.effort += cost;
    if (cost < edge.cost || (cost == edge.cost && drifts)) {
      edge.c = keep();
      edge.cost = cost;
    }
  }
}

const Case& RarePaths::pick(Rng& rng) {
  Edge* rarest = &edges_[rng.below(std::ssize(edges_))];
  for (int rival = 1; rival < kRivals; ++rival) {
    Edge& edge = edges_[rng.below(std::ssize(edges_))];
    if (edge.effort < rarest->effort) rarest = &edge;
  }
  rarest->effort += rarest->cost;
  return *rarest->c;
}

}  // namespace kerf
