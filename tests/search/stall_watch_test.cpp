#include "search/stall_watch.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "numeric/float_format.h"
#include "run/process.h"

namespace kerf::test {
namespace {

constexpr double kShort = 0.05;

[[noreturn]] void sleep_on(const Channel& /*parent*/) {
  while (true) pause();
}

[[noreturn]] void work_on(const Channel& /*parent*/) {
  while (true) getppid();
}

// Before the process has had ten times the short limit.
bool stalls(void (*body)(const Channel&), StallLimits limits, uint64_t steps_per_look = 0) {
  const Process process(body);
  StallWatch watch(process.pid(), limits);
  Stopwatch time(process.pid());
  for (uint64_t steps = 0; time.read() < 10 * kShort; steps += steps_per_look) {
    if (watch.has_stalled(steps)) return true;
    usleep(2000);
  }
  return false;
}

TEST(StallWatch, SleepHasTheShorterLimit) {
  EXPECT_TRUE(stalls(sleep_on, {kShort, kInfinity}));
  EXPECT_FALSE(stalls(work_on, {kShort, kInfinity}));
}

TEST(StallWatch, WorkMustLeadToSteps) {
  EXPECT_TRUE(stalls(work_on, {kInfinity, kShort}));
  EXPECT_FALSE(stalls(work_on, {kShort, kShort}, 1));
}

}  // namespace
}  // namespace kerf::test
