#pragma once

#include <memory>
#include <string>

#include "targets/target.h"

namespace kerf {

// A library written against kerf/plugin.h. With `only_kernel`, the other kernels are left out.
std::unique_ptr<Target> open_plugin(const TargetSpec& spec, const std::string& path,
                                    const std::string& only_kernel);

}  // namespace kerf
