#include "search/schedule.h"

#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

// What each of two kernels gets, if only the first keeps showing something new.
std::array<double, 2> shares_of(Plan plan) {
  for (const char* op : {"exp", "log"}) plan.tasks.emplace_back(kernel_for({op}));
  Schedule schedule(plan, 0);
  std::array<double, 2> shares{};
  while (const std::optional<Slice> slice = schedule.next()) {
    const Spent spent{plan.runs ? 1 : slice->seconds, plan.runs ? slice->runs : 1, false,
                      slice->task == 0 ? 10U : 0U};
    shares.at(slice->task) += plan.runs ? static_cast<double>(spent.runs) : spent.seconds;
    schedule.settle(spent);
  }
  return shares;
}

TEST(schedule, gives_time_to_what_yields_and_starves_nothing) {
  const auto [yielding, idle] = shares_of({.engines = {Engine::random}, .seconds = 60});
  EXPECT_NEAR(yielding + idle, 60, 0.1);
  EXPECT_GT(yielding, 3 * idle);
  EXPECT_GT(idle, 6);
}

TEST(schedule, shares_runs_evenly_whatever_they_yield) {
  const auto [yielding, idle] = shares_of({.engines = {Engine::random}, .runs = 1000});
  EXPECT_EQ(yielding, 500);
  EXPECT_EQ(idle, 500);
}

}  // namespace
}  // namespace kerf::test
