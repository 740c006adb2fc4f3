#pragma once

#include <string>
#include <vector>

#include "store/run_result.h"

// A run's findings as a person reads them. The report keeps each by itself.
namespace kerf {

// Findings of one kernel that differ in little but the dtype.
struct Cause {
  const Finding* shown;
  std::vector<const Finding*> repeats;
};

struct Digest {
  std::vector<Cause> in_full;
  std::vector<Cause> in_brief;  // warnings that fail nothing, if there are many
};

Digest digest_of(const RunResult& result, const std::vector<Finding>& findings, Severity fail_on);

// "  also in f16, bf16\n", or nothing.
std::string repeats_text(const RunResult& result, const Cause& cause);
// A paragraph for each check, with its kernels.
std::string brief_text(const RunResult& result, const Digest& digest);

}  // namespace kerf
