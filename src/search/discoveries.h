#pragma once

#include <array>
#include <cstdint>

namespace kerf {

// Counts the distinct things that a kernel has been seen to do. All zeros is none, so it can lie in
// shared memory.
class Discoveries {
 public:
  // A crowded table takes some new things for old ones.
  void note(uint64_t thing) {
    const uint64_t place = thing * 0x9e3779b97f4a7c15 >> 50U;
    uint64_t& word = seen_[place / 64];
    count_ += ~word >> place % 64 & 1U;
    word |= uint64_t{1} << place % 64;
  }
  uint64_t count() const { return count_; }

 private:
  std::array<uint64_t, (1U << 14U) / 64> seen_{};
  uint64_t count_ = 0;
};

}  // namespace kerf
