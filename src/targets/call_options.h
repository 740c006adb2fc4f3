#pragma once

#include <vector>

#include "targets/target_spec.h"

namespace kerf {

// The options that every kind of target takes.
inline const std::vector<TargetOption>& call_options() {
  static const std::vector<TargetOption> options;
  return options;
}

}  // namespace kerf
