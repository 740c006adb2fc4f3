#include "search/call_history.h"

#include <map>

#include "numeric/error.h"
#include "signature/structure.h"

namespace kerf {

namespace {

// For inputs and upstream gradients of 8-byte elements, and for their descriptions.
size_t room_for(int64_t elements) { return 16 * elements + 4096; }

}  // namespace

CallHistory::CallHistory(int64_t usual_elements)
    : slot_size_(std::min(room_for(usual_elements), kMostBytesKept)),
      largest_size_(room_for(element_limit())),
      bytes_((kSlots - 1) * slot_size_ + largest_size_) {}

void CallHistory::clear() {
  State& state = state_[0];
  state.count = 0;
  state.in_call = false;
  for (auto& slot : state.slots) slot.serial = slot.size = 0;
}

void CallHistory::keep(size_t slot, uint64_t serial) {
  // The process may be killed at any point, and must not leave half a case behind.
  auto& kept = state_[0].slots[slot];
  kept.serial.store(0, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  kept.size = writer_.bytes().copy(&bytes_[slot * slot_size_], room_of(slot));
  kept.serial.store(serial, std::memory_order_release);
}

Outcome CallHistory::call(Caller& inner, const Case& c, CallOptions options) {
  State& state = state_[0];
  const uint64_t serial = state.count + 1;
  writer_.clear();
  writer_(c);
  // Of very large calls only the latest is kept, in the slot of the largest.
  const bool is_huge = writer_.bytes().size() > slot_size_;
  if (!is_huge) keep(serial % kLatest, serial);
  if (!is_huge && serial <= kEarliest) keep(kLatest + serial - 1, serial);
  if (is_huge || writer_.bytes().size() > state.slots[kSlots - 1].size) keep(kSlots - 1, serial);
  if (is_huge) writer_.release();
  state.count.store(serial, std::memory_order_release);
  state.in_call.store(true, std::memory_order_release);
  Outcome outcome = inner.call(c, options);
  state.in_call.store(false, std::memory_order_release);
  return outcome;
}

Calls CallHistory::first(uint64_t count, const Op& op) const {
  std::map<uint64_t, Case> by_serial;
  for (size_t slot = 0; slot < kSlots; ++slot) {
    const uint64_t serial = state_[0].slots[slot].serial;
    const size_t size = state_[0].slots[slot].size;
    if (serial == 0 || serial > count) continue;
    try {
      auto c = from_wire<Case>({&bytes_[slot * slot_size_], std::min(size, room_of(slot))});
      check_structure(op, c);
      if (c.op == op.name) by_serial[serial] = std::move(c);
    } catch (const Error&) {
      continue;  // a kernel that overruns its heap can damage a case before it is recorded
    }
  }
  Calls calls;
  for (auto& entry : by_serial) calls.push_back(std::move(entry.second));
  return calls;
}

}  // namespace kerf
