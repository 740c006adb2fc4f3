#pragma once

#include <map>

#include "generate/rng.h"
#include "generate/space.h"
#include "judge/verdict.h"

namespace kerf {

// Climbs the ratio of error to bound, which needs no instrumentation. It keeps the best case of
// each niche, since the highest ratio so far is often a rounding error that leads nowhere.
class Climber {
 public:
  explicit Climber(const Space& space) : space_(space) {}

  void observe(const Case& c, const Judgement& judgement);
  bool empty() const { return peaks_.empty(); }
  // A neighbour of a high case that has not been tried for long in vain.
  Case step(Rng& rng);

 private:
  struct Peak {
    Case c;
    int64_t element = 0;  // of an elementwise op, the one with the ratio
    double ratio = 0;
    double idle_steps = 0;
  };

  uint64_t niche_of(const Case& c, int64_t element) const;

  const Space& space_;
  std::map<uint64_t, size_t> positions_;  // in peaks_, by niche
  std::vector<Peak> peaks_;
};

// For an elementwise op: a case of `length` copies of one element's inputs. Otherwise, or if the
// kernel takes no such case, the case as it is.
Case repeating(const Space& space, const Case& c, int64_t element, int64_t length);

}  // namespace kerf
