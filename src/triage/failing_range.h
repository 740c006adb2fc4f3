#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "tensor/tensor.h"

namespace kerf {

// A blind bound, a refusal or another failure is neither a pass nor the failure in question.
enum class Trial : uint8_t { fails, passes, unclear, not_tried };

// Varies element `i` over its dtype, and says which values fail:
// "fails for x >= 88.73 (all 24 tried); passes for 88.72". Nothing if no other value fails, or
// nearly all do. `trial` takes the element's bits.
std::optional<std::string> failing_range(const std::string& name, const Tensor& tensor, int64_t i,
                                         const std::function<Trial(uint64_t)>& trial);

}  // namespace kerf
