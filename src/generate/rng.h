#pragma once

#include <bit>
#include <cstdint>
#include <iterator>

namespace kerf {

// SplitMix64. Unlike the standard engines and distributions, it costs nothing to seed for each case
// and gives the same numbers with every standard library.
class Rng {
 public:
  explicit Rng(uint64_t seed, uint64_t stream = 0) : state_(seed) {
    state_ = next() ^ stream;
    state_ = next();
  }

  uint64_t next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27U) * 0x94d049bb133111eb;
    return z ^ z >> 31U;
  }

  // In [0, count), or 0 if that is empty.
  int64_t below(int64_t count) {
    return count > 0 ? static_cast<int64_t>(static_cast<__uint128_t>(next()) * count >> 64U) : 0;
  }
  int64_t between(int64_t least, int64_t most) { return least + below(most - least + 1); }
  bool one_in(int64_t count) { return below(count) == 0; }
  double sign() { return static_cast<double>(2 * below(2) - 1); }
  // In [0, 1).
  double unit() { return static_cast<double>(static_cast<int64_t>(next() >> 11U)) * 0x1p-53; }
  // Bell-shaped, with a deviation of 1. Each of its three terms leads with bits of its own.
  double bell() {
    const uint64_t bits = next();
    const uint64_t sum =
        (bits >> 11U) + (std::rotl(bits, 21) >> 11U) + (std::rotl(bits, 42) >> 11U);
    return static_cast<double>(static_cast<int64_t>(sum)) * 0x1p-52 - 3;
  }

  template <class Items>
  const auto& pick(const Items& items) {
    return items[below(static_cast<int64_t>(std::size(items)))];
  }

 private:
  uint64_t state_;
};

}  // namespace kerf
