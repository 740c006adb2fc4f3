#include "run/loaded_target.h"

#include "run/crash_catcher.h"

namespace kerf {

LoadedTarget::LoadedTarget(const TargetSpec& spec) : target_(open_target(spec, find_op)) {
  own_.install();
  std::erase_if(libraries_, [this](const void* at) { return earlier_libraries_.contains(at); });
}

const Hints& LoadedTarget::hints() {
  if (!hints_) hints_ = constants_in(libraries_);
  return *hints_;
}

LoadedTarget::Return LoadedTarget::invoke_catching(size_t kernel, Pass pass, KerfCall& call) {
  sigjmp_buf landing;
  if (const int signal = sigsetjmp(landing, 0); signal != 0) return {.signal = signal};
  crash_landing = &landing;
  const int status = target_->invoke(kernel, pass, call);
  crash_landing = nullptr;
  return {status};
}

LoadedTarget::Return LoadedTarget::invoke(size_t kernel, Pass pass, KerfCall& call) noexcept {
  targets_.install();
  const Return result = catches_crashes() ? invoke_catching(kernel, pass, call)
                                          : Return{target_->invoke(kernel, pass, call)};
  if (result.signal == 0) targets_ = FloatModes::current();
  own_.install();
  return result;
}

}  // namespace kerf
