#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

// Four doubles at a time. One binary runs on any processor, because dispatched() picks between two
// compilations of a loop. Both take the same steps, and so give the same bits.
//
// Whatever takes or returns Lanes has to be KERF_INLINED, since the two pass them differently.
#pragma GCC diagnostic ignored "-Wpsabi"
#define KERF_INLINED [[gnu::always_inline]] inline

namespace kerf {

// Whether dispatched() uses AVX2. Tests turn it off to reach the other version.
#if defined(__x86_64__)
inline bool use_avx2 = (__builtin_cpu_init(), __builtin_cpu_supports("avx2") != 0);

template <auto body, class... Arguments>
[[gnu::target("avx2")]] auto with_avx2(Arguments&&... arguments) {
  return body(std::forward<Arguments>(arguments)...);
}
#else
inline bool use_avx2 = false;
#endif

// Calls `body`, which is KERF_INLINED, as compiled for this processor.
template <auto body, class... Arguments>
auto dispatched(Arguments&&... arguments) {
#if defined(__x86_64__)
  if (use_avx2) return with_avx2<body>(std::forward<Arguments>(arguments)...);
#endif
  return body(std::forward<Arguments>(arguments)...);
}

namespace lanes {

constexpr int64_t kWidth = 4;
using Lanes = double __attribute__((vector_size(kWidth * sizeof(double))));
// The bits of Lanes, or what comparing them gives: -1 where it holds, and 0 elsewhere.
using Mask = decltype(Lanes{} < Lanes{});

constexpr int64_t padded(int64_t count) { return (count + kWidth - 1) / kWidth * kWidth; }

KERF_INLINED Lanes splat(double x) { return Lanes{x, x, x, x}; }
KERF_INLINED Mask bits_of(Lanes x) { return __builtin_bit_cast(Mask, x); }
KERF_INLINED Lanes from_bits(Mask bits) { return __builtin_bit_cast(Lanes, bits); }

KERF_INLINED Lanes load(const double* from) {
  Lanes x;
  std::memcpy(&x, from, sizeof x);
  return x;
}
KERF_INLINED void store(double* to, Lanes x) { std::memcpy(to, &x, sizeof x); }

KERF_INLINED Lanes select(Mask mask, Lanes a, Lanes b) { return mask ? a : b; }
// Zero where the mask is not set.
KERF_INLINED Lanes where(Mask mask, Lanes x) { return from_bits(mask & bits_of(x)); }
KERF_INLINED Mask first_lanes(int64_t count) { return Mask{0, 1, 2, 3} < Mask{} + count; }
// NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
KERF_INLINED Mask is_nan(Lanes x) { return x != x; }

KERF_INLINED Lanes abs(Lanes x) { return from_bits(bits_of(x) & INT64_MAX); }
// These keep `a` where `b` is NaN.
KERF_INLINED Lanes min(Lanes a, Lanes b) { return b < a ? b : a; }
KERF_INLINED Lanes max(Lanes a, Lanes b) { return b > a ? b : a; }
// The power of two at or below |x|.
KERF_INLINED Lanes binade(Lanes x) { return from_bits(bits_of(x) & 0x7ff0000000000000); }

KERF_INLINED bool any(Mask mask) { return (mask[0] | mask[1] | mask[2] | mask[3]) != 0; }
// Of a sum of masks, how many were set.
KERF_INLINED int64_t count(Mask masks) { return -(masks[0] + masks[1] + masks[2] + masks[3]); }
KERF_INLINED double total(Lanes x) { return (x[0] + x[2]) + (x[1] + x[3]); }
KERF_INLINED double largest(Lanes x) {
  const Lanes halves = max(x, Lanes{x[2], x[3], x[0], x[1]});
  return halves[1] > halves[0] ? halves[1] : halves[0];
}

// e^x for x from -700 to 0, within a relative 3e-10.
KERF_INLINED Lanes exp(Lanes x) {
  // Adding this leaves the nearest whole number in the low bits.
  constexpr double kMagnet = 0x1.8p52;
  const Lanes shifted = x * 1.4426950408889634 + kMagnet;
  const Lanes r = x - (shifted - kMagnet) * 0.6931471805599453;
  const Lanes r2 = r * r, r4 = r2 * r2;
  const Lanes low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
  const Lanes high = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
  const Lanes series = low + r4 * (high + r4 * (1.0 / 40320));
  return series * from_bits(((bits_of(shifted) + 1023) & 0x7ff) << 52);
}

}  // namespace lanes
}  // namespace kerf
