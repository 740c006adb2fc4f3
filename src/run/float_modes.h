#pragma once

#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace kerf {

// The rounding, flush-to-zero and trapping modes. Loading a library built with -ffast-math changes
// them, which would corrupt the oracle, so kerf and the target each keep their own.
class FloatModes {
 public:
#if defined(__x86_64__)
  static FloatModes current() {
    FloatModes modes;
    modes.sse_ = _mm_getcsr();
    asm volatile("fnstcw %0" : "=m"(modes.x87_));
    return modes;
  }
  void install() const {
    // The exception flags are left behind: only the modes matter, and setting them is slow.
    constexpr uint32_t kFlags = 0x3f;
    const FloatModes now = current();
    if ((now.sse_ | kFlags) != (sse_ | kFlags)) _mm_setcsr(sse_ & ~kFlags);
    if (now.x87_ != x87_) asm volatile("fnclex; fldcw %0" : : "m"(x87_));
  }

 private:
  uint32_t sse_ = 0;
  uint16_t x87_ = 0;
#else
  static FloatModes current() {
    FloatModes modes;
    std::fegetenv(&modes.environment_);
    return modes;
  }
  void install() const { std::fesetenv(&environment_); }

 private:
  std::fenv_t environment_{};
#endif
};

}  // namespace kerf
