#pragma once

#include <cstdint>
#include <vector>

#include "generate/assembly.h"
#include "generate/patterns.h"
#include "generate/space.h"

namespace kerf {

// How to build one case of the walk.
struct Recipe {
  // An edge value in one lane of an operand.
  struct Mark {
    int operand;
    uint64_t bits;
    Place place;
  };

  Sizes sizes;
  int dim = -1;      // lanes run along it
  int operand = -1;  // the one that gets `fill`; -1 for all
  Fill fill;
  std::vector<Mark> marks;
  Spread spread = Spread::covering;
  int stray = -1;                // which of stray_indices() the first or last entry gets
  int option = 0;                // which of its values each option takes
  int64_t setting = 0;           // if not 0, which combination of their values the switches() take
  int scalar = -1;               // the input that has no axes, and is broadcast
  bool varied = false;           // attributes, form and layouts are drawn
  bool is_thin = false;          // see thinning.h
  bool is_like_example = false;  // of a traced reference; each of those is in the first pass
  Destination out;
  Layout layout;  // of the tensors that get the results, or without `out` of all
  bool asks_for_gradients = true;
  uint64_t seed = 0;
};

Case case_from(const Space& space, const Recipe& recipe);

// A fixed, finite list of edge cases that depends on no seed. The first pass comes first. Within it
// and after it, the stages are interleaved and each starts with its cheap cases.
class EdgeWalk {
 public:
  explicit EdgeWalk(const Space& space);

  uint64_t size() const { return recipes_.size(); }
  uint64_t first_pass() const { return first_pass_; }
  Case at(uint64_t position) const { return case_from(space_, recipes_[position]); }
  const Sizes& sizes_at(uint64_t position) const { return recipes_[position].sizes; }

 private:
  const Space& space_;
  std::vector<Recipe> recipes_;
  uint64_t first_pass_ = 0;
};

}  // namespace kerf
