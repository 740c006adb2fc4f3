#pragma once

#include <string>

#include "plan/plan.h"

namespace kerf {

// The step of a formula that blinds its bound most on ordinary cases. Empty if none does.
std::string blinding_step(const Task& task);

}  // namespace kerf
