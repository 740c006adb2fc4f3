#pragma once

#include <optional>
#include <vector>

#include "generate/edge_walk.h"

namespace kerf {

constexpr size_t kMostSeries = 24;

struct LargeRecipe {
  Recipe recipe;  // of the slices that differ
  Sizes sizes;    // to which those are repeated
  size_t series;  // shapes of one series grow along the same axes
  double work;    // the kernel's
  double effort;  // kerf's own, in elements that the oracle would judge in that time
};

// Cases at the sizes where kernels change their path: each axis alone, all together, and a real
// model's shape. A list of growing ones comes first, and random ones follow without end.
class LargeCases {
 public:
  LargeCases(const Space& space, uint64_t seed);

  // The first of the list take each axis past 2^16, and a product past 128 along all of them.
  uint64_t first_sizes() const { return first_sizes_; }
  uint64_t listed() const { return listed_.size(); }
  // Nothing if the draw for this position is beyond the limits.
  std::optional<LargeRecipe> at(uint64_t position) const;
  Case make(const LargeRecipe& large) const;

 private:
  struct Series {
    std::vector<int> dims;
    std::vector<int64_t> lengths;  // of each at scale 1
    std::vector<double> scales;
  };
  enum class Variant : uint8_t { above, exact, below };

  void add_series();
  Sizes sizes_at(const Series& series, double scale, Variant variant, int64_t rest, Rng& rng) const;
  std::optional<LargeRecipe> listed_recipe(size_t number, double scale, Variant variant,
                                           Rng& rng) const;
  std::optional<LargeRecipe> random_recipe(Rng& rng) const;
  std::optional<LargeRecipe> completed(Recipe recipe, size_t series) const;

  const Space& space_;
  uint64_t seed_;
  bool can_repeat_;
  std::vector<Series> series_;
  std::vector<LargeRecipe> listed_;
  uint64_t first_sizes_ = 0;
};

}  // namespace kerf
