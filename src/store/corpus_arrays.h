#pragma once

#include <map>
#include <string>

#include "store/corpus.h"

namespace kerf {

// Adds a case's tensors and acceptable answers as .npy files, with keys that start with `name/`.
// Throws Error.
void add_case_arrays(std::map<std::string, std::string>& arrays, const std::string& name,
                     const CorpusEntry& entry);

}  // namespace kerf
