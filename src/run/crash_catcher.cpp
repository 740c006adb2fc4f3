#include "run/crash_catcher.h"

#include <sys/single_threaded.h>

#include <csignal>
#include <utility>

namespace kerf {
namespace {

bool catching = false;

void on_fatal_signal(int signal) {
  // Other threads would go on with the call that was left.
  if (crash_landing != nullptr && __libc_single_threaded != 0)
    siglongjmp(*std::exchange(crash_landing, nullptr), signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

thread_local sigjmp_buf* crash_landing = nullptr;

void catch_crashes() {
  // The handler needs a stack of its own when the kernel has overflowed the ordinary one.
  static char handler_stack[1U << 16U];
  const stack_t stack{handler_stack, 0, sizeof handler_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  // With the signal left unblocked, the jump needs no system call.
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
    sigaction(signal, &action, nullptr);
  catching = true;
}

bool catches_crashes() { return catching; }

}  // namespace kerf
