#pragma once

#include <array>
#include <cstdint>

#include "judge/passed_slices.h"
#include "judge/verdict.h"
#include "run/kernel.h"

namespace kerf {

// What a search has learnt about one kernel, which spares the judge from finding it out again for
// each case. It never lets an error of the numbers pass. All zeros is no experience, so it can lie
// in shared memory.
class Experience {
 public:
  // The combination of conventions that the kernel has kept to so far. Null once none is left.
  const Choices* habit(const Kernel& kernel) const {
    return habit_ < kernel.choices.size() ? &kernel.choices[habit_] : nullptr;
  }
  void drop_habit() { ++habit_; }
  // For a call that keeps to the habit where a convention has a say: whether to ask the kernel
  // about related cases too. A kernel that switches shows that across cases, by using up its
  // habits.
  bool doubts_habit() { return is_sampled(consultations_, 0); }

  void note(const Verdict& verdict);
  // The kernel's model, with the allowances of the warnings that it is known for.
  Model tolerant_model(const Kernel& kernel) const;
  // Whether a case that only those allowances admit should get its verdict all the same.
  bool reexamines(const Case& c) { return is_sampled(tolerated_, c.operands[0].size()); }

  // Whether results that pass only because their bounds are blind should be looked into.
  bool looks_at_blind_results(const Case& c) { return is_sampled(blind_, c.operands[0].size()); }

  // In the searching process, while its cases are changes of earlier ones. Otherwise null.
  PassedSlices* passed_slices = nullptr;

 private:
  bool is_known_for(Check warning) const;
  // The first few, and then ever fewer; sooner so for large cases.
  static bool is_sampled(uint64_t& counter, int64_t elements);

  size_t habit_ = 0;
  bool rounds_factors_ = false;
  uint32_t warnings_ = 0;  // a bit for each Check
  uint64_t consultations_ = 0, tolerated_ = 0, blind_ = 0;
};

}  // namespace kerf
