#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/run_result.h"

namespace kerf {

// "12,345"
std::string grouped(uint64_t count);
// "a, b, c, d, and 3 more"
std::string some_of(std::vector<std::string> names);
// "1 error", "12,345 cases"
std::string counted(uint64_t count, std::string_view noun);

// "2 errors, 1 warning", after by_cause().
std::string findings_count_text(const RunResult& result);

// How much was judged, what was not, and what was found.
std::string summary_text(const RunResult& result);

// A line for each known finding that showed, and for each entry that no longer fails.
std::string known_text(const RunResult& result);

}  // namespace kerf
