#pragma once

#include "run/kernel.h"
#include "store/json_text.h"

namespace kerf {

// What a kernel may do with a case, for tests that run without kerf. See docs/formats.md.
Json expected_json(const Kernel& kernel, const Case& c);

}  // namespace kerf
