#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace kerf {

// The exponent of the lowest set bit of a finite number that is not zero.
inline int lowest_bit_of_double(double number) {
  const auto bits = std::bit_cast<uint64_t>(number);
  const int biased = static_cast<int>(bits >> 52U & 0x7ffU);
  return std::max(biased, 1) - 1075 + std::countr_zero(bits | uint64_t{1} << 52U);
}

}  // namespace kerf
