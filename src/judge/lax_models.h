#pragma once

#include <string_view>
#include <vector>

#include "judge/verdict.h"
#include "numeric/model.h"

namespace kerf {

struct LaxModel {
  Check warning;
  Model model;
  Model alone;  // without those before it
  std::string_view why;
};

// The models under which a result outside the bound is judged again, in order. Each includes those
// before it, so that two tolerated habits together are still a warning. Empty for integers.
std::vector<LaxModel> lax_models(const Model& declared);

}  // namespace kerf
