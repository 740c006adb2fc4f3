#pragma once

#include <string>
#include <vector>

namespace kerf {

// This CPU's vector and matrix instruction sets, by which libraries choose their kernels.
std::vector<std::string> cpu_features();

}  // namespace kerf
