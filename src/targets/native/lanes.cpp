#include "lanes.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace kerf::native {
namespace {

template <class Real, int... input>
void apply(const Call& call, void* address) {
  const auto function = reinterpret_cast<Real (*)(decltype(Real(input))...)>(address);
  const std::array inputs = {static_cast<const Real*>(call.in(input).data)...};
  const std::span<Real> y = call.out().as<Real>();
  for (size_t i = 0; i < y.size(); ++i) y[i] = function(inputs[input][i]...);
}

template <class Real>
void apply_to_inputs(const Call& call, void* function) {
  if (call.raw.num_inputs == 1) apply<Real, 0>(call, function);
  if (call.raw.num_inputs == 2) apply<Real, 0, 1>(call, function);
  if (call.raw.num_inputs == 3) apply<Real, 0, 1, 2>(call, function);
}

#ifdef __x86_64__
using Xmm = float __attribute__((vector_size(16)));
using Ymm = float __attribute__((vector_size(32)));
using Zmm = float __attribute__((vector_size(64)));

// The ABI passes floats and doubles in the same registers, and a function ignores those that it
// has no parameter for. The result replaces the first operand.
void call_xmm(void* function, Xmm* r) {
  r[0] = reinterpret_cast<Xmm (*)(Xmm, Xmm, Xmm)>(function)(r[0], r[1], r[2]);
}
__attribute__((target("avx2"))) void call_ymm(void* function, Ymm* r) {
  r[0] = reinterpret_cast<Ymm (*)(Ymm, Ymm, Ymm)>(function)(r[0], r[1], r[2]);
}
__attribute__((target("avx512f"))) void call_zmm(void* function, Zmm* r) {
  r[0] = reinterpret_cast<Zmm (*)(Zmm, Zmm, Zmm)>(function)(r[0], r[1], r[2]);
}

void apply_to_registers(const Call& call, void* function, size_t bytes) {
  alignas(64) std::array<char, 3 * sizeof(Zmm)> registers{};
  char* const r = registers.data();
  const Tensor y = call.out();
  for (size_t at = 0; at < y.bytes(); at += bytes) {
    // The spare lanes of the last register repeat its first.
    const size_t filled = std::min(bytes, y.bytes() - at);
    for (int i = 0; i < call.raw.num_inputs; ++i) {
      const char* x = static_cast<const char*>(call.in(i).data) + at;
      std::memcpy(r + i * bytes, x, filled);
      for (size_t lane = filled; lane < bytes; lane += y.width())
        std::memcpy(r + i * bytes + lane, x, y.width());
    }
    if (bytes == sizeof(Xmm)) call_xmm(function, reinterpret_cast<Xmm*>(r));
    if (bytes == sizeof(Ymm)) call_ymm(function, reinterpret_cast<Ymm*>(r));
    if (bytes == sizeof(Zmm)) call_zmm(function, reinterpret_cast<Zmm*>(r));
    std::memcpy(static_cast<char*>(y.data) + at, r, filled);
  }
}
#else
void apply_to_registers(const Call&, void*, size_t) { throw Unsupported("not an x86-64"); }
#endif

}  // namespace

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  __builtin_cpu_init();
  sets.push_back({"sse2", 16});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back({"avx2", 32});
  if (__builtin_cpu_supports("avx512f")) sets.push_back({"avx512f", 64});
#endif
  return sets;
}

std::function<void(const Call&)> each_element(void* function) {
  return [=](const Call& call) {
    (call.out().width() == 4 ? apply_to_inputs<float> : apply_to_inputs<double>)(call, function);
  };
}

std::function<void(const Call&)> each_register(void* function, const InstructionSet& set) {
  return [=](const Call& call) { apply_to_registers(call, function, set.bytes); };
}

}  // namespace kerf::native
