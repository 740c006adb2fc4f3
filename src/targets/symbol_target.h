#pragma once

#include <memory>
#include <string>

#include "targets/shared_library.h"
#include "targets/target.h"

namespace kerf {

// A bare C function, as the one kernel of the spec's op and dtype. Throws Error.
std::unique_ptr<Target> open_symbol(TargetSpec spec, const SharedLibrary& library,
                                    const std::string& symbol, const FindSignature& find_signature);

}  // namespace kerf
