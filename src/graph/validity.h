#pragma once

#include "graph/graph.h"

namespace kerf::graph {

// What the nodes of an op's graph ask of a case, and do to a generated one.
Validity validity_of_parts(const Op& op, const Case& c, const Choices& choices);
void conform_to_parts(const Op& op, Case& c);

}  // namespace kerf::graph
