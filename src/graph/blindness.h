#pragma once

#include <span>
#include <string>

#include "ops/op.h"

namespace kerf::graph {

// The text of the node at which most results of these cases lose their sharp bound. Empty if none
// do, or if the op has no nodes.
std::string blinding_node(const Op& op, std::span<const Case> cases, const Model& model,
                          const Choices& choices);

}  // namespace kerf::graph
