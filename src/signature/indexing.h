#pragma once

#include <cstdint>
#include <vector>

#include "signature/signature.h"

// The conventions of every op that takes indices.
namespace kerf {

std::vector<Convention> index_conventions();

// The position that an index stands for, or -1 if it stands for none.
int64_t resolve_index(int64_t index, int64_t size, const Choices& choices);

Validity index_validity(const Tensor& indices, int64_t size, const Choices& choices);

}  // namespace kerf
