#pragma once

#include <exception>

namespace kerf {

// From now on SIGINT, SIGTERM and SIGHUP are noted, so that the command can finish its files.
void defer_interrupts();
// The signal that came, or 0.
int interrupt_signal();

// Thrown by whatever waits for another process, once a signal has come.
struct Interrupted : std::exception {};
void throw_if_interrupted();

}  // namespace kerf
