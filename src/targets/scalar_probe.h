#pragma once

#include <optional>

#include "numeric/dtype.h"

namespace kerf {

struct ScalarProbe {
  std::optional<DType> taken;  // f32 or f64 if the function takes such a value and returns one
  bool timed_out = false;
};

// The function is called in a child process, which it is free to crash.
ScalarProbe probe_scalar_function(void* address);

}  // namespace kerf
