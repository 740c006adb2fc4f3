#pragma once

#include <vector>

#include "store/case_file.h"

namespace kerf {

// Where in a corpus libFuzzer's inputs are kept.
constexpr const char* kUnitsFolder = "libfuzzer";

struct CorpusEntry {
  Path path;
  SavedCase saved;
};

// Every case in a folder and below it, by path. Hidden files and report.json are passed over.
// Throws Error if the folder is missing or one of its cases is malformed.
std::vector<CorpusEntry> read_corpus(const Path& folder);

// Saves a case with its expected results, under its finding's id or a hash of its tensors. False if
// the folder holds it already.
bool add_to_corpus(const Path& folder, const Kernel& kernel, const SavedCase& saved);

// Copies the cases and libFuzzer's inputs that `folder` lacks. Returns how many.
size_t join_corpus(const Path& folder, const Path& other);

// Whether add_to_corpus chose this name for a case that is no finding, so that it can be made
// again.
bool is_generated(const CorpusEntry& entry);

}  // namespace kerf
