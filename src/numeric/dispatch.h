#pragma once

#include <utility>

// One binary runs on any processor, and uses wider vectors where there are any.
namespace kerf {

#if defined(__x86_64__)
// Tests turn it off to reach the plain code.
inline bool use_vectors = (__builtin_cpu_init(), __builtin_cpu_supports("avx2") != 0);

template <auto loop, class... Arguments>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(Arguments&&... arguments) {
  return loop(std::forward<Arguments>(arguments)...);
}
#else
inline bool use_vectors = true;
#endif

// Calls a plain loop that the compiler can vectorise by itself, as compiled for this processor.
template <auto loop, class... Arguments>
auto dispatched(Arguments&&... arguments) {
#if defined(__x86_64__)
  if (use_vectors) return with_avx2<loop>(std::forward<Arguments>(arguments)...);
#endif
  return loop(std::forward<Arguments>(arguments)...);
}

}  // namespace kerf
