#pragma once

#include "store/stored_array.h"

namespace kerf {

// The format has no magic number: it starts with the length of a JSON object.
bool looks_like_safetensors(std::string_view bytes);

// `key` and `fallback` are as for choose_key. Throws Error.
Tensor parse_safetensors(std::string_view bytes, const std::optional<std::string>& key,
                         const std::string& fallback);

}  // namespace kerf
