#pragma once

#include <memory>
#include "ops/op.h"
#include "run/float_modes.h"
#include "targets/target.h"

namespace kerf {

// A target in this process, whose floating-point modes are kept apart from kerf's.
class LoadedTarget {
 public:
  explicit LoadedTarget(const TargetSpec& spec) : target_(open_target(spec, find_op)) {
    own_.install();
  }

  const TargetInfo& info() const { return target_->info(); }

  void open_session() { target_->open_session(); }
  void close_session() { target_->close_session(); }

  // An exception that leaves the kernel ends the process, as it would a C caller's.
  int invoke(size_t kernel, Pass pass, KerfCall& call) noexcept {
    targets_.install();
    const int status = target_->invoke(kernel, pass, call);
    targets_ = FloatModes::current();
    own_.install();
    return status;
  }

 private:
  // In this order: the modes before loading, and after.
  FloatModes own_ = FloatModes::current();
  std::unique_ptr<Target> target_;
  FloatModes targets_ = FloatModes::current();
};

}  // namespace kerf
