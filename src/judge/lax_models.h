#pragma once

#include <string_view>
#include <vector>

#include "judge/verdict.h"
#include "numeric/model.h"
#include "ops/op.h"
#include "tensor/value_class.h"

namespace kerf {

struct LaxModel {
  Check warning;
  Model model;
  Model alone;  // without those before it
  std::string_view why;
};

// The models under which a result outside the bound is judged again, in order. Each includes those
// before it, so that two tolerated habits together are still a warning. Empty for integers.
std::vector<LaxModel> lax_models(const Op& op, const Model& declared);

constexpr ValueClasses kNotFinite = kNanClass | kPositiveInfinity | kNegativeInfinity;

// An input with one of these is extreme, and a laxer model may grant anything on it.
constexpr ValueClasses kExtreme = kNotFinite | kSubnormal;

// The most that a laxer model may grant on any other input: an eighth of the magnitudes that go
// into a result, and whatever overflows or underflows in the arithmetic that the kernel declares.
Model ceiling_over(Model declared);

}  // namespace kerf
