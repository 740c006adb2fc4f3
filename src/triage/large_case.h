#pragma once

#include <functional>

#include "judge/verdict.h"
#include "plan/plan.h"

// For cases that are too large to judge at once, or for the shrinker to make headway on.
namespace kerf {

// The most elements that are judged in one call, unless one row has more.
constexpr int64_t kMostElementsAtOnce = int64_t{1} << 22;

// Cuts a case of any size along its batch, into parts in a form that the kernel takes. `where` is
// a subscript of the batch's axes, such as "[3, 0:512]", or empty for the whole. Throws Error.
void for_each_part(const Space& space, const Case& c,
                   const std::function<void(const Case& part, const std::string& where)>& visit);

// Halves a case for as long as it is large and one half fails.
Case halve(const Space& space, Case c, const std::function<bool(const Case&)>& still_fails);

}  // namespace kerf
