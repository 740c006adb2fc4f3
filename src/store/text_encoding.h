#pragma once

#include <string>
#include <string_view>

namespace kerf {

// The text of a file that a person saved: UTF-8, or what its byte-order mark says. Throws Error.
std::string as_utf8(std::string_view bytes);

}  // namespace kerf
