#include "run/loaded_target.h"

#include <pthread.h>
#include <unistd.h>

#include "frontend/lookup.h"
#include "run/crash_catcher.h"

namespace kerf {
namespace {

thread_local bool in_call = false;
bool is_kernels_child = false;
uint64_t forks = 0;

[[maybe_unused]] const int kWatchesForks =
    pthread_atfork(nullptr, [] { forks += in_call ? 1 : 0; }, [] { is_kernels_child |= in_call; });

}  // namespace

uint64_t forks_by_kernels() { return forks; }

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
  in_call = true;
  const Return result = catches_crashes() ? invoke_catching(kernel, pass, call)
                                          : Return{target_->invoke(kernel, pass, call)};
  in_call = false;
  // A child that returns from the kernel would do kerf's work a second time.
  if (is_kernels_child) _exit(0);
  if (result.signal == 0) targets_ = FloatModes::current();
  own_.install();
  return result;
}

}  // namespace kerf
