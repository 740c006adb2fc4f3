#pragma once

#include <memory>
#include <string>

#include "run/household.h"
#include "run/kernel.h"
#include "run/loaded_target.h"
#include "run/outcome.h"
#include "run/process.h"

namespace kerf {

// Loads a target in another process to see what it offers. Throws Error.
TargetInfo inspect_target(const TargetSpec& spec);

std::string hang_message(double timeout, bool out_of_memory);

// Calls a kernel in another process, so that a crash or a hang is an outcome like any other. The
// process starts with the first call, and again after it has died.
class IsolatedCaller final : public Caller {
 public:
  // The process is a new run of the program, or for speed a fork of this one with `loaded` in it.
  // Nothing must have called `loaded` in this process: state and threads do not survive a fork.
  IsolatedCaller(const Kernel& kernel, double timeout, LoadedTarget* loaded = nullptr,
                 LoadedTarget* loaded_peer = nullptr);

  Outcome call(const Case& c, CallOptions options) override;
  Caller* peer() override { return peer_.get(); }

  // The next call gets a process that no call has touched.
  void restart() { process_.reset(); }
  void set_timeout(double seconds) { timeout_ = seconds; }
  // How long the last call took. Calls that return within a few milliseconds count as 0.
  double last_duration() const { return last_duration_; }

 private:
  void start();
  Outcome call_once(const Case& c, CallOptions options);
  Outcome await_outcome();

  const Kernel& kernel_;
  double timeout_;
  LoadedTarget* loaded_;
  Descriptor log_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<IsolatedCaller> peer_;
  double last_duration_ = 0;
  MemoryGauge leaked_;
};

}  // namespace kerf
