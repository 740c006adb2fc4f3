#pragma once

#include <set>

#include "report/reported.h"
#include "store/json_text.h"

namespace kerf::reported {

// Adds the keys that this kerf does not know to `unknown_keys`. Throws Error.
Report parse_report(std::string_view text, std::set<std::string>& unknown_keys);
std::string report_text(const Report& report);

// Whether kerf has written this, whole or not and in any format.
bool is_report(std::string_view contents);

// Known findings hold this part in the same form.
Failing failing_from(const Json& json);
Json json_of(const Failing& failing);

}  // namespace kerf::reported
