#pragma once

#include "targets/calling_rules.h"
#include "targets/prototype.h"

// Which tensors a stride is for.
namespace kerf {

// ldx for a matrix, and incx for a vector.
std::string stride_name(const Slot& slot);
// The slots that a parameter of this name is the stride of. None if it is no stride.
std::vector<int> strided_by(const Prototype& prototype, const std::string& name);
// Extends it to the tensors that share a buffer with its own. Throws Error if their rows differ.
void share_stride(const Prototype& prototype, Parameter& stride);
// Whether the kernel takes any stride.
bool has_gaps(const CallingRules& calling);

}  // namespace kerf
