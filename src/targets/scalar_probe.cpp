#include "targets/scalar_probe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <initializer_list>
#include <set>

// Floats travel in other registers than pointers and sizes, so one call can carry both. A function
// of arrays faults on its pointers; a function of a value ignores them and answers to the float.
namespace kerf {
namespace {

using ProbedFunction = double (*)(void*, void*, void*, void*, double, double, double);

constexpr int kTakesFloat = 32, kTakesDouble = 64, kNeither = 1, kTimedOut = 2;
constexpr unsigned kPatienceSeconds = 5;
constexpr uint64_t kLowHalf = 0xffffffff;

// A float lies in the low half of the register that a double fills.
uint64_t both_widths(double high, float low) {
  return (std::bit_cast<uint64_t>(high) & ~kLowHalf) | std::bit_cast<uint32_t>(low);
}

int classify(ProbedFunction function) {
  void* trap = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto call = [&](uint64_t bits) {
    const auto other = std::bit_cast<double>(both_widths(1.25, 1.25F));
    return std::bit_cast<uint64_t>(
        function(trap, trap, trap, trap, std::bit_cast<double>(bits), other, other));
  };
  std::set<uint64_t> floats, doubles;
  bool float_changes = false, double_changes = false, ignores_high_half = true;
  for (const float x : {0.375F, -1.5F, 2.75F, -0.625F, 7.25F}) {
    const uint64_t as_float = call(both_widths(0.3, x)) & kLowHalf;
    ignores_high_half &= as_float == (call(both_widths(-2.7, x)) & kLowHalf);
    floats.insert(as_float);
    float_changes |= as_float != std::bit_cast<uint32_t>(x);
    const uint64_t as_double = call(both_widths(x, 0));
    doubles.insert(as_double);
    double_changes |= as_double != both_widths(x, 0);
  }
  // A function that does nothing leaves its argument where a result would be.
  if (ignores_high_half && float_changes && floats.size() > 1) return kTakesFloat;
  return double_changes && doubles.size() > 1 ? kTakesDouble : kNeither;
}

}  // namespace

ScalarProbe probe_scalar_function(void* address) {
  const pid_t child = fork();
  if (child == 0) {
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM}) {
      std::signal(signal, [](int got) { _exit(got == SIGALRM ? kTimedOut : kNeither); });
    }
    const int nowhere = open("/dev/null", O_WRONLY);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
    alarm(kPatienceSeconds);
    _exit(classify(reinterpret_cast<ProbedFunction>(address)));
  }
  int status = 0;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  const int answer = WIFEXITED(status) ? WEXITSTATUS(status) : kNeither;
  if (answer == kTakesFloat) return {DType::f32};
  if (answer == kTakesDouble) return {DType::f64};
  return {.timed_out = answer == kTimedOut};
}

}  // namespace kerf
