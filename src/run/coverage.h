#pragma once

#include <cstdint>
#include <vector>

// Code coverage of instrumented plugins, from clang's counters or gcc's callbacks.
namespace kerf {

void clear_coverage();
// A number for each edge or block that ran since then. Empty if nothing is instrumented.
std::vector<uint32_t> read_coverage();

// Tells libFuzzer of something about the current input that code coverage does not show.
void signal_feature(uint64_t feature);

}  // namespace kerf
