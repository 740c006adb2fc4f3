#pragma once

#include <functional>
#include <string>

#include "generate/space.h"

namespace kerf {

// One small change that makes a failing case pass, as "x[0,1] = -3.4e38" or "cols = 8". Empty if
// none of the likely ones does.
std::string passing_neighbour(const Space& space, const Case& c,
                              const std::function<bool(const Case&)>& passes);

}  // namespace kerf
