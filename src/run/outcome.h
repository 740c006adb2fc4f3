#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tensor/case.h"

namespace kerf {

enum class Status : uint8_t {
  ok,
  refused,
  unsupported,
  crashed,
  hung,
  stray_access,
  bad_shape,  // an output's declared shape is impossible, or disagrees with its buffer
  bad_dtype,  // likewise for its dtype
};

// What one call of a kernel did.
struct Outcome {
  Status status = Status::ok;
  // With Status::ok. A backward pass that is unsupported leaves `input_grads` empty.
  Tensors outputs;
  Tensors input_grads;
  // Otherwise: what happened, and a short name that stays the same while a case shrinks.
  std::string message;
  std::string symptom;
  std::vector<std::string> detail;  // further lines, such as a traceback
  // The parts of the target's code that ran, if they were asked for.
  std::vector<uint32_t> coverage;
};

struct CallOptions {
  // Outputs start out filled with one of two patterns. See poison_bits().
  uint8_t poison = 0;
  bool coverage = false;
};

void describe(auto& wire, Outcome& o) {
  wire(o.status, o.outputs, o.input_grads, o.message, o.symptom, o.detail, o.coverage);
}
void describe(auto& wire, CallOptions& o) { wire(o.poison, o.coverage); }

// Pattern 0 is a NaN with a payload in every float dtype; pattern 1 is a finite number.
constexpr uint64_t poison_bits(DType dtype, uint8_t pattern) {
  const uint64_t bits = pattern == 0 ? 0x7ffd5aa5c33c6996 : 0xc5a5a55a3cc39669;
  return bits >> (64 - 8 * size_of(dtype));
}

// A way to call one kernel.
class Caller {
 public:
  Caller() = default;
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  // Runs the forward pass, and the backward pass too if the case has upstream gradients.
  virtual Outcome call(const Case& c, CallOptions options) = 0;
  // In a diff, a way to call the kernel on the other side.
  virtual Caller* peer() { return nullptr; }
};

}  // namespace kerf
