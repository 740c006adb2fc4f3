#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tensor/layout.h"
#include "tensor/tensor.h"

namespace kerf {

// Which end of each buffer touches an unmapped page. The other end has canary bytes.
enum class Guard : uint8_t { after, before };

// Everything that one call of a kernel is given.
struct Case {
  std::string op;
  DType dtype = DType::f32;
  // The op's inputs and then its attributes, which are scalars, in the order of its signature.
  Tensors operands;
  // One per output if the backward pass is to be judged too; otherwise empty.
  Tensors output_grads;
  Guard guard = Guard::after;
  // One per input and then per output, or empty if all are contiguous.
  Recycled<Layout> layouts;

  Layout layout(size_t tensor) const {
    return tensor < layouts.size() ? layouts[tensor] : Layout::contiguous;
  }

  bool operator==(const Case&) const = default;
};

}  // namespace kerf
