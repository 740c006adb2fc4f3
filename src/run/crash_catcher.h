#pragma once

#include <csetjmp>

// Going on in the same process after a kernel has crashed, which costs a hundredth of a fork. The
// process is not to be trusted afterwards, so nothing that it finds counts until a fresh one
// agrees.
namespace kerf {

// From now on a fatal signal jumps to `crash_landing`, with its number, while that is set and the
// process has one thread.
void catch_crashes();
bool catches_crashes();

extern thread_local sigjmp_buf* crash_landing;

}  // namespace kerf
