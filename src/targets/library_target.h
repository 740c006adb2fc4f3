#pragma once

#include <memory>
#include <vector>

#include "targets/target.h"

// Targets that are shared libraries.
namespace kerf {

const std::vector<TargetOption>& library_options();

// For a spec whose name is PATH or PATH:NAME.
std::unique_ptr<Target> open_library(const TargetSpec& spec, const FindSignature& find_signature);

}  // namespace kerf
