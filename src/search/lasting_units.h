#pragma once

#include "plan/plan.h"

// The inputs that libFuzzer found worth keeping, carried from run to run in a corpus. libFuzzer
// works on copies, and each file arrives whole under a name that its contents decide, so runs can
// overlap.
namespace kerf {

void fetch_units(const Plan& plan, const Path& corpus);
void publish_units(const Plan& plan, const Path& corpus);

}  // namespace kerf
