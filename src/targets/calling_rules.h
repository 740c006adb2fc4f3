#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerf {

// How one tensor, and its gradient, differ from a plugin's in memory.
struct TensorLayout {
  std::string tensor;
  int32_t gap = 0;      // the elements between two rows, or between two elements of a vector
  bool narrow = false;  // indices have 32 bits
};

// What a kernel declares about its calls, or what follows from a bare C function's parameters.
struct CallingRules {
  std::string prototype, backward_prototype;  // in C
  std::vector<std::string> requirements;      // on the sizes that it is not told
  std::vector<std::string> fixed_attributes;  // those that it is not told
  std::vector<TensorLayout> layouts;
};

void describe(auto& wire, TensorLayout& l) { wire(l.tensor, l.gap, l.narrow); }
void describe(auto& wire, CallingRules& r) {
  wire(r.prototype, r.backward_prototype, r.requirements, r.fixed_attributes, r.layouts);
}

}  // namespace kerf
