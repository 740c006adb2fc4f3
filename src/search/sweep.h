#pragma once

#include <array>
#include <functional>

#include "judge/grades.h"
#include "plan/plan.h"
#include "run/shared_memory.h"
#include "search/sweep_grid.h"

namespace kerf {

// Why a kernel cannot be swept. Empty if it can.
std::string obstacle_to_sweeping(const Kernel& kernel);

// Tries a unary kernel on each input of a grid. The workers share out its parts, and write what
// they find to memory that the process which made it can read.
class Sweep {
 public:
  // By the inputs' numbers within the part.
  struct PartResult {
    uint64_t compared;
    std::array<Grades::Failures, 2> failures;
    double worst_ulps, worst_result;
    uint64_t worst_input;
  };
  // Judges a case as the search does, so that a failure becomes a finding.
  using Fails = std::function<bool(const Case&)>;

  Sweep(const Task& task, const SweepRange& range);

  uint64_t size() const { return parts_.size(); }
  const GridPart& part(uint64_t number) const { return parts_[number]; }
  const PartResult& result(uint64_t number) const { return results_[number]; }
  // A call of one input, with the sweep's attributes.
  Case case_of(uint64_t bits) const;

  Judgement run_part(const Task& task, uint64_t number, Caller& caller, const Fails& fails) const;

 private:
  std::vector<GridPart> parts_;
  SharedArray<PartResult> results_;
  Case blank_;  // every call has its length, which suits a kernel that is compiled for each
};

}  // namespace kerf
