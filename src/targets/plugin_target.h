#pragma once

#include <memory>
#include <string>

#include "targets/shared_library.h"
#include "targets/target.h"

// Libraries written against kerf/plugin.h.
namespace kerf {

bool is_plugin(const SharedLibrary& library);
// Throws Error.
const KerfPlugin& plugin_of(const SharedLibrary& library);
bool has_kernel(const SharedLibrary& plugin, const std::string& name);

// With `only_kernel`, the other kernels are left out.
std::unique_ptr<Target> open_plugin(const TargetSpec& spec, const KerfPlugin& plugin,
                                    const std::string& only_kernel);

}  // namespace kerf
