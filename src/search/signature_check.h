#pragma once

#include <string>

#include "plan/plan.h"

namespace kerf {

// Tries a bare C function on a few plain cases. If it fails them all but passes them when it is
// called in another way, throws an Error that says how. If no other way helps, its failures are
// findings; the result is then a note to go with them, or empty if they do not suggest a wrong
// signature.
std::string check_signature(Plan& plan);

}  // namespace kerf
