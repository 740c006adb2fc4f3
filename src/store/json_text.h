#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

using Json = nlohmann::ordered_json;

// JSON as people type and save it: also with a BOM, in UTF-16, with comments, with trailing commas,
// and with bare NaN and Infinity, which become strings. Throws Error, which gives the line.
Json parse_json(std::string_view text);

// Indented, with each array of scalars on one line.
std::string json_text(const Json& value);

// Throws Error unless `object` is an object whose keys are all among `known`.
void check_keys(const Json& object, std::string_view what, const std::vector<std::string>& known);
// Throws Error unless it is a string.
std::string string_of(const Json& value, std::string_view what);

}  // namespace kerf
