#include "search/stall_watch.h"

#include <utility>

namespace kerf {
namespace {

constexpr double kLongestSleep = 10;
// Far more than the oracle takes for the largest case.
constexpr double kLongestStep = 600;
constexpr double kMostPeerCalls = 16;

}  // namespace

StallLimits stall_limits(double timeout, bool has_peer) {
  if (!has_peer) return {kLongestSleep, kLongestStep};
  const double longest = kLongestStep + kMostPeerCalls * timeout;
  return {longest, longest};
}

bool StallWatch::has_stalled(uint64_t steps) {
  const double cpu_seconds = cpu_seconds_of(pid_);
  const bool has_stepped = std::exchange(steps_, steps) != steps;
  const bool has_run = std::exchange(cpu_seconds_, cpu_seconds) != cpu_seconds;
  if (has_stepped) in_all_.reset();
  if (has_stepped || has_run) asleep_.reset();
  return asleep_.read() >= limits_.asleep || in_all_.read() >= limits_.in_all;
}

}  // namespace kerf
