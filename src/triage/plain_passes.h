#pragma once

#include <functional>
#include <optional>

#include "generate/space.h"
#include "store/plain_pass.h"
#include "targets/target.h"

// A fault that needs particular numbers has a tiny example, whose neighbours say nothing of long
// inputs. So its entry also lists long, plain cases that pass.
namespace kerf {

// Nothing if the kernel cannot be sent such a case.
std::optional<Case> case_of(const Space& space, const PlainPass& outline, Pass pass);

// For each kind of values, the longest cases that pass.
std::vector<PlainPass> find_plain_passes(const Space& space, Pass pass,
                                         const std::function<bool(const Case&)>& passes);

}  // namespace kerf
