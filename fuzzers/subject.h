#pragma once

#include "store/files.h"
#include "targets/target_spec.h"

namespace kerf {

// What a standalone fuzzer tests.
struct Subject {
  TargetSpec target;
  Settings pins;
};

// A fuzzing service sets no variables, so the file PROGRAM.target holds the target and its options,
// a word on each line, with a path relative to that file. KERF_TARGET and KERF_DTYPE override it.
Subject subject_of(const Path& program);

}  // namespace kerf
