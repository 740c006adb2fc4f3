#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "run/isolated_caller.h"
#include "search/plan.h"

namespace kerf {

// The edge classes and the code that some cases of one kernel reach between them.
class Cover {
 public:
  Cover(const Kernel& kernel, double timeout);

  enum class Effect : uint8_t { unsupported, nothing_new, widens, fails };
  // Adds a case's reach, unless it fails.
  Effect offer(const Case& c);
  // Without calling the kernel.
  bool has_new_classes(const Case& c) const;

 private:
  const Kernel& kernel_;
  IsolatedCaller caller_;
  std::set<uint64_t> reached_;
};

// A small set of passing cases, from the edge walk and from what libFuzzer kept during a campaign,
// that reaches the edge classes and the code that they all do.
std::vector<Case> covering_set(const Plan& plan, size_t task);

}  // namespace kerf
