#pragma once

#include <atomic>
#include <cstdint>

#include "plan/plan.h"
#include "run/outcome.h"
#include "run/shared_memory.h"
#include "tensor/wire.h"

namespace kerf {

// What a searching process has sent to its kernel, in memory that outlives it. It keeps the latest
// calls, the first few and the largest, since caches and scratch buffers remember those.
class CallHistory {
 public:
  // A call with more elements is kept only until the next such.
  explicit CallHistory(int64_t usual_elements);

  void clear();
  // Calls `inner`, and records the case first.
  Outcome call(Caller& inner, const Case& c, CallOptions options);

  uint64_t count() const { return state_[0].count; }
  bool in_call() const { return state_[0].in_call; }
  // Those that are kept of the first `count` calls, in order.
  Calls first(uint64_t count, const Op& op) const;

 private:
  static constexpr size_t kMostBytesKept = size_t{8} << 20U;
  static constexpr size_t kLatest = 32, kEarliest = 4, kSlots = kLatest + kEarliest + 1;
  struct State {
    std::atomic<uint64_t> count;
    std::atomic<bool> in_call;
    struct {
      std::atomic<uint64_t> serial;  // from 1
      size_t size;
    } slots[kSlots];
  };

  void keep(size_t slot, uint64_t serial);

  size_t room_of(size_t slot) const { return slot == kSlots - 1 ? largest_size_ : slot_size_; }

  size_t slot_size_, largest_size_;
  SharedArray<State> state_{1};
  SharedArray<char> bytes_;
  WireWriter writer_;
};

}  // namespace kerf
