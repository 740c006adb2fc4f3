#pragma once

#include <functional>

#include "plan/plan.h"

namespace kerf {

using StillFails = std::function<bool(const Calls&)>;

// In probes of a small case. A large case costs more.
constexpr double kFullEffort = 6000;

// Makes failing calls fewer, smaller and plainer for as long as they still fail. Every candidate
// fits the op, meets the requirements and keeps the pinned attributes. The effort is bounded by a
// count, so without a deadline the result can be repeated.
Calls shrink(const Space& space, Calls calls, const StillFails& still_fails,
             double effort = kFullEffort, double deadline = kInfinity);

}  // namespace kerf
