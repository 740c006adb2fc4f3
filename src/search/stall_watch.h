#pragma once

#include <cstdint>

#include "run/process_tree.h"

namespace kerf {

// In a Stopwatch's seconds.
struct StallLimits {
  double asleep, in_all;
};

// Between calls an explorer waits for nothing but a peer, which may take `timeout` for each call.
StallLimits stall_limits(double timeout, bool has_peer);

// Tells when a process has stopped getting on in kerf's own code, where no timeout applies. A
// kernel can cause that and still return, by leaving a lock taken or a loop in the heap.
class StallWatch {
 public:
  StallWatch(pid_t pid, StallLimits limits)
      : pid_(pid), limits_(limits), asleep_(pid), in_all_(pid) {}

  // Call it now and then, with a count of what the process has done.
  bool has_stalled(uint64_t steps);

 private:
  pid_t pid_;
  StallLimits limits_;
  Stopwatch asleep_, in_all_;
  uint64_t steps_ = 0;
  double cpu_seconds_ = 0;
};

}  // namespace kerf
