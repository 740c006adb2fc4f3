#pragma once

#include <functional>
#include <optional>

#include "generate/space.h"
#include "judge/verdict.h"

namespace kerf {

struct Failure {
  Case c;
  Verdict verdict;
  // The plain variants passed, but some only because their bounds are blind at this size.
  bool undecided = false;
};

using Probe = std::function<Judgement(const Case&)>;

// Asks whether a failure's exotic values are its cause or bystanders, before shrinking changes the
// shape. A dropped tail loses a NaN as it loses a 1: if the same shape also fails on plain numbers,
// that plainer failure is returned. A second fault still shows, on a shape that the first spares.
Failure simplify_values(const Space& space, const Failure& failure, const Probe& probe);

}  // namespace kerf
