#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "numeric/dtype.h"

// Names as people type them.
namespace kerf {

// Without the space around it.
std::string trimmed(std::string_view text);
// In lower case, and without the space around it.
std::string normalised(std::string_view name);

// The choice that the name is a slip of the finger away from, in any letter case. Null if none is.
const std::string* closest_choice(std::string_view name, const std::vector<std::string>& choices);

// Whether it is near one of the choices, and none of them.
bool is_misspelt(std::string_view name, const std::vector<std::string>& choices);

// As parse_dtype, but nothing if it is no dtype.
std::optional<DType> lookup_dtype(std::string_view name);

}  // namespace kerf
