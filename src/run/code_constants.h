#pragma once

#include <set>

#include "generate/hints.h"

namespace kerf {

using LibraryAddresses = std::set<const void*>;
LibraryAddresses loaded_libraries();

// The floats that their code loads, and the integers that it compares with. It looks for byte
// patterns of x86-64 and disassembles nothing, so some hints are noise; elsewhere there are none.
Hints constants_in(const LibraryAddresses& libraries);

}  // namespace kerf
