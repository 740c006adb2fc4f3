#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "plan/plan.h"
#include "run/isolated_caller.h"

namespace kerf {

// The edge classes and the code that some cases of one kernel reach between them.
class Cover {
 public:
  Cover(const Task& task, double timeout);

  enum class Effect : uint8_t { unsupported, nothing_new, widens, fails };
  // Adds a case's reach, unless it fails.
  Effect offer(const Case& c);
  // Without calling the kernel.
  bool has_new_classes(const Case& c) const;
  // Whether the kernel has turned out to be instrumented.
  bool sees_code() const { return sees_code_; }

 private:
  const Kernel& kernel_;
  IsolatedCaller caller_;
  std::set<uint64_t> reached_;
  bool sees_code_ = false;
};

struct CoveringSet {
  std::vector<Case> cases;
  bool sees_code = false;
};

// A small set of passing cases, from the edge walk and from what libFuzzer kept during a campaign,
// that reaches the edge classes and the code that they all do, or as much as there is time for.
CoveringSet covering_set(const Plan& plan, size_t task, double deadline);

}  // namespace kerf
