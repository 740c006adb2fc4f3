#pragma once

#include <memory>
#include <vector>

#include "generate/rng.h"
#include "run/coverage.h"
#include "search/discoveries.h"
#include "tensor/case.h"

namespace kerf {

// A small case for each edge of the target's code. A fault behind several conditions is nearest to
// the cases that reach what few others do.
class RarePaths {
 public:
  void observe(const Case& c, double cost, std::span<const Hit> hits, Discoveries& discoveries,
               Rng& rng);
  bool empty() const { return edges_.empty(); }
  // Mostly for an edge that has seldom run.
  const Case& pick(Rng& rng);

 private:
  struct Edge {
    std::shared_ptr<const Case> c;
    double cost;
    double effort = 0;  // what the cases that reached it or started from it have cost
  };

  std::vector<uint32_t> positions_;  // in edges_, from 1; by counter and class of count
  std::vector<Edge> edges_;
};

}  // namespace kerf
