#pragma once

#include <vector>

#include "targets/target_spec.h"

namespace kerf {

// The options that every kind of target takes.
inline const std::vector<TargetOption>& call_options() {
  static const std::vector<TargetOption> options = {
      {"--align", "BYTES", "Align every tensor so (default: to one element)"},
      {"--attr", "NAME=VALUE", "Fix an attribute: eps=1e-5", true},
      {"--require", "CONDITION", "Send only sizes that meet it: 'cols % 8 == 0'", true},
      {"--range", "[NAME=]LO..HI", "Send only such values, to one operand or all floats: x=0..",
       true},
      {"--finite", "", "Send no NaN or inf"},
  };
  return options;
}

}  // namespace kerf
