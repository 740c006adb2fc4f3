#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/op.h"

namespace kerf {

constexpr int64_t kDefaultMaxElements = 16384;

// Attribute values by name, as typed after --attr.
using PinnedAttributes = std::map<std::string, std::string>;

// The cases that one kernel may be sent.
struct Space {
  // Throws Error if a pinned attribute does not parse.
  Space(const Op& of, DType kernel_dtype, const Settings& settings = {},
        const PinnedAttributes& attributes = {});

  const Op& op;
  DType dtype;
  Choices choices;
  std::vector<std::optional<Tensor>> pinned;  // by operand
  Tensor core, edges;                         // see edge_values.h
  int64_t max_elements = kDefaultMaxElements;
  bool gradients = false;
  bool valid_inputs_only = false;

  // Applies the limits of each dimension and the pinned sizes.
  Sizes constrained(Sizes sizes) const;
  bool fits(const Sizes& sizes) const;
  void apply_pins(Case& c) const;
  bool keeps_pins(const Case& c) const;
  // For a case that fits the op's signature.
  bool admits(const Case& c) const;
  // Whether the kernel can be asked for this, whatever its size and attributes.
  bool sendable(const Case& c) const;
  // The operands of Role::value.
  std::vector<int> value_operands() const;
};

}  // namespace kerf
