#pragma once

#include <memory>
#include <string>

#include "run/kernel.h"
#include "run/loaded_target.h"
#include "run/outcome.h"
#include "run/process.h"
#include "run/process_tree.h"

namespace kerf {

// Loads a target in another process to see what it offers. Throws Error.
TargetInfo inspect_target(const TargetSpec& spec);

std::string hang_message(double timeout, bool out_of_memory);

// For a kernel's first call, which may compile it.
double startup_limit(double timeout);
// Where the user has chosen it.
std::optional<double> chosen_startup_limit();
void choose_startup_limit(double seconds);
// For any call, given what the kernel's start-up takes. Another shape may be compiled again.
double call_limit(double timeout, std::optional<double> startup);
// By how much a large call's limits are longer than a small one's.
double patience_for(const Op& op, const Sizes& sizes);
double patience_for(const Op& op, const Case& c);
// A shorter start-up counts as none.
constexpr double kSlowStartup = 0.1;
// Only a longer one is left out of a budget each time that it comes again.
constexpr double kExcusedStartup = 0.5;

// Calls a kernel in another process, so that a crash or a hang is an outcome like any other. The
// process starts with the first call, and again after it has died.
class IsolatedCaller final : public Caller {
 public:
  // The process is a new run of the program, or for speed a fork of this one with `loaded` in it.
  // Nothing must have called `loaded` in this process: state and threads do not survive a fork.
  IsolatedCaller(const Kernel& kernel, double timeout, LoadedTarget* loaded = nullptr,
                 LoadedTarget* loaded_peer = nullptr);

  Outcome call(const Case& c, CallOptions options) override;
  IsolatedCaller* peer() override { return peer_.get(); }

  // The next call gets a process that no call has touched.
  void restart() { process_.reset(); }
  // Likewise, and whether the processes from now on are new runs of the program.
  void restart(bool as_new_run);
  // Uses a process that is in answer_calls() already, so that no second one has to start.
  void borrow(std::unique_ptr<Process> process);
  // Null if it has ended since.
  std::unique_ptr<Process> give_back();

  void set_timeout(double seconds) { timeout_ = seconds; }
  // What the kernel's first call in a process takes beyond the others. Until that is known, from
  // here or from a first result, calls get startup_limit().
  void set_startup(std::optional<double> seconds) { startup_ = seconds; }
  std::optional<double> startup() const { return startup_; }

  // The time that has gone into slow starts of new processes since this was last asked.
  double take_startup_seconds() { return std::exchange(startup_seconds_, 0); }

  // How long the last call took. Calls that return within a few milliseconds count as 0.
  double last_duration() const { return last_duration_; }

 private:
  void start();
  Outcome call_once(const Case& c, CallOptions options);
  Outcome await_outcome(double timeout);

  const Kernel& kernel_;
  double timeout_;
  LoadedTarget* loaded_;
  Descriptor log_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<IsolatedCaller> peer_;
  bool as_new_run_ = false;
  bool is_borrowed_ = false;
  std::optional<double> startup_;
  double last_duration_ = 0;
  double startup_seconds_ = 0;
  MemoryGauge leaked_;
};

}  // namespace kerf
