#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generate/size_solver.h"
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
  SizeSolver solver;
  std::vector<Sizes> pool;  // if there is one, new cases take their shapes from it

  // Keeps an attribute at its default, unless it is pinned already.
  void pin_default(const std::string& attribute);
  // Call it once the pins and max_elements are set.
  void require(const std::vector<Requirement>& requirements);
  // Throws Error if the pins, the requirements and max_elements leave no case.
  void check_has_cases() const;

  // Applies the limits of each dimension, the pinned sizes and the requirements. Of sizes that
  // depend on each other, `lead` moves least.
  Sizes constrained(Sizes sizes, int lead = -1) const;
  // Likewise, and cuts them down until they fit, if anything does.
  Sizes fitted(Sizes sizes) const;
  // The nearest shape of the pool, if there is one.
  Sizes pooled(Sizes sizes) const;
  bool fits(const Sizes& sizes) const;
  void apply_pins(Case& c) const;
  // The last step of making a case: quiets its NaNs and applies the pins.
  void finish(Case& c) const;
  bool keeps_pins(const Case& c) const;
  // For a case that fits the op's signature.
  bool admits(const Case& c) const;
  // Whether the kernel can be asked for this, whatever the pins and max_elements.
  bool sendable(const Case& c) const;
  // The operands of Role::value.
  std::vector<int> value_operands() const;
};

}  // namespace kerf
