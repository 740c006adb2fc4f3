#pragma once

#include <string>
#include <vector>

#include "targets/calling_rules.h"
#include "targets/prototype.h"

namespace kerf {

// What the prototypes imply for cases and their buffers, given the user's requirements. `backward`
// may be null. Throws Error if the two disagree.
CallingRules rules_of(const Signature& signature, const std::vector<std::string>& requirements,
                      const Prototype& forward, const Prototype* backward);

}  // namespace kerf
