#pragma once

#include <optional>
#include <vector>

#include "signature/signature.h"

namespace kerf {

// Moves sizes to the nearest that meet some requirements.
class SizeSolver {
 public:
  SizeSolver() = default;
  // Each dimension stays within its `limits`.
  SizeSolver(std::vector<Requirement> requirements, const std::vector<Dim>& limits);

  const std::vector<Requirement>& requirements() const { return requirements_; }
  bool is_solvable() const { return requirements_.empty() || smallest_.has_value(); }

  // Where sizes depend on each other, `lead` moves least, and after it the longest. A size only
  // becomes 0 as a last resort. Without any solution, returns `wanted`.
  Sizes nearest(const Sizes& wanted, int lead = -1) const;

 private:
  struct Search;

  std::optional<Sizes> solve(const Sizes& wanted, int lead, int64_t reach, int64_t effort) const;
  bool assign(Search& search, size_t depth) const;

  std::vector<Requirement> requirements_;
  std::vector<int> dims_;                      // those that a requirement names
  std::vector<std::vector<int64_t>> allowed_;  // by the requirements on that dimension alone
  std::optional<Sizes> smallest_;
};

}  // namespace kerf
