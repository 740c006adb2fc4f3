// Elementwise ops as libm-style functions of one to three floats, or of SIMD registers of them.
#pragma once

#include <functional>
#include <vector>

#include "adapter.h"

namespace kerf::native {

struct InstructionSet {
  const char* name;
  int bytes;  // of a register
};

// Those that this processor has.
std::vector<InstructionSet> instruction_sets();

std::function<void(const Call&)> each_element(void* function);
std::function<void(const Call&)> each_register(void* function, const InstructionSet& set);

}  // namespace kerf::native
