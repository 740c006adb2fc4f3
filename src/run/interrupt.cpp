#include "run/interrupt.h"

#include <csignal>
#include <initializer_list>

namespace kerf {
namespace {

volatile std::sig_atomic_t received = 0;

}  // namespace

void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // nohup asks for hang-ups to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

int interrupt_signal() { return received; }

void throw_if_interrupted() {
  if (received != 0) throw Interrupted();
}

}  // namespace kerf
