#pragma once

#include <optional>

#include "numeric/dtype.h"

namespace kerf {

// f32 or f64 if the function takes such a value and returns one. It is called in a child process,
// which it is free to crash.
std::optional<DType> probe_scalar_function(void* address);

}  // namespace kerf
