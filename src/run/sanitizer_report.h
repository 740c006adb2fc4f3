#pragma once

#include <optional>

#include "run/outcome.h"
#include "targets/descriptor.h"

namespace kerf {

// What AddressSanitizer or UndefinedBehaviorSanitizer said as it ended a process, if that is at the
// end of the process's log.
std::optional<Outcome> sanitizer_outcome(const Descriptor& log);

}  // namespace kerf
