#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

using Json = nlohmann::ordered_json;

// JSON as people type and save it: also with a BOM, in UTF-16, with comments, with trailing commas,
// and with bare NaN and Infinity, which become strings. Throws Error, which gives the line.
Json parse_json(std::string_view bytes);

// Indented, with each array of scalars on one line.
std::string json_text(const Json& value);

// The text of a file that parses, with items added to the end of one of its top-level lists. Its
// comments and layout stay.
std::string with_items_appended(std::string_view text, std::string_view key,
                                const std::vector<std::string>& items);

// Throws Error if a file says that it has another format than this.
void check_format(const Json& file, int format);

// Throws Error unless `object` is an object whose keys are all among `known`.
void check_keys(const Json& object, std::string_view what, const std::vector<std::string>& known);
// Throws Error unless it is a string.
std::string string_of(const Json& value, std::string_view what);

}  // namespace kerf
