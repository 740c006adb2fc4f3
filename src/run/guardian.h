#pragma once

#include <functional>

namespace kerf {

// Returns in a descendant of this process, which is to do the work. This one passes on interrupts
// and the exit status. Whichever of them is killed, and even if their whole group is, a third ends
// all that they have started and then calls `tidy_up`.
void go_on_under_guard(const std::function<void()>& tidy_up);

}  // namespace kerf
