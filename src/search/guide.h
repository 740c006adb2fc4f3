#pragma once

#include <functional>
#include <optional>

#include "generate/hints.h"
#include "search/bisection.h"
#include "search/climber.h"
#include "search/rare_paths.h"

namespace kerf {

// Chooses the guided engine's next case for one kernel, from what the earlier ones did.
class Guide {
 public:
  Guide(const Space& space, const Hints& hints, Discoveries& discoveries);

  // Gives the case that libFuzzer has chosen to change, if that is a case.
  using Parent = std::function<std::optional<Case>()>;
  // One that the space admits, unless it finds none.
  std::optional<Case> propose(const Parent& parent, Rng& rng);
  // After each call, with the coverage counters as it left them.
  void observe(const Case& c, const Judgement& judgement);

 private:
  Case draw(const Parent& parent, Rng& rng);
  void start_bisection(Rng& rng);
  double cost_of(const Case& c) const;

  const Space& space_;
  const Hints& hints_;
  Discoveries& discoveries_;
  double usual_cost_;  // a case that costs more is changed less often, in proportion
  Climber climber_;
  RarePaths rare_paths_;
  std::optional<Bisection> bisection_;
  std::map<uint64_t, int64_t> bisected_;  // how often, by pair of paths
  Rng rng_{0};
};

}  // namespace kerf
