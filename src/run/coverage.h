#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "numeric/recycling.h"

// Code coverage of instrumented plugins, from clang's counters or gcc's callbacks.
namespace kerf {

// An edge or block that has run, and how often, up to 255.
struct Hit {
  uint32_t counter, count;
};

void clear_coverage();
// Since then. Empty if nothing is instrumented.
Recycled<Hit> read_hits();
// Just their counters.
std::vector<uint32_t> read_coverage();

// For after a call. libFuzzer clears and reads all of its counters each time, so it gets those of
// gcc's callbacks only once they are in use.
void show_blocks_to_libfuzzer();

// Tells libFuzzer of something about the current input that code coverage does not show.
void signal_feature(uint64_t feature);

}  // namespace kerf
