#pragma once

#include "numeric/arithmetic_steps.h"
#include "numeric/loops.h"
#include "simd/pack.h"

// The loops of numeric/loops.h, a pack at a time.
namespace kerf {

// Reads a source from position i on.
template <class Source>
struct PacksOf {
  Source source;

  auto operator[](int64_t i) const {
    if constexpr (std::is_same_v<std::decay_t<decltype(source[i])>, double>) {
      Pack::Lanes lanes;
      for (int64_t k = 0; k < Pack::kSize; ++k) lanes[k] = source[i + k];
      return Pack(lanes);
    } else {
      Pack::Lanes ideal, lo, hi;
      int64_t nans = 0;
      for (int64_t k = 0; k < Pack::kSize; ++k) {
        const Bound<double>& x = source[i + k];
        ideal[k] = x.ideal;
        lo[k] = x.lo;
        hi[k] = x.hi;
        nans += x.may_nan ? 1 : 0;
      }
      if (nans % Pack::kSize != 0) [[unlikely]]
        have_lanes_parted = true;
      return Bound<Pack>(Pack(ideal), Pack(lo), Pack(hi), nans != 0);
    }
  }
};

template <class T>
struct SamePack {
  T value;
  const T& operator[](int64_t /*i*/) const { return value; }
};

struct PackedCounting {
  Pack first = PacksOf<Counting>()[0];
  Pack operator[](int64_t i) const { return first + static_cast<double>(i); }
};

template <class Source>
PacksOf<Source> packs_of(Source source) {
  return {source};
}
template <class T>
auto packs_of(Same<T> same) {
  return SamePack<decltype(PacksOf<Same<T>>{same}[0])>{PacksOf<Same<T>>{same}[0]};
}
inline PackedCounting packs_of(Counting /*counting*/) { return {}; }

// Making one takes as long as a short row does.
inline Same<Arithmetic<Pack>> packs_of(Same<Arithmetic<double>> m) {
  static Arithmetic<Pack> latest(m.value.model);
  if (latest.model != m.value.model) latest = Arithmetic<Pack>(m.value.model);
  return {latest};
}

template <class Result>
void unpack(const Pack& x, Result* y) {
  std::ranges::copy(x.lanes(), y);
}

template <class Result>
void unpack(const Bound<Pack>& x, Result* y) {
  const Pack::Lanes ideal = x.ideal.lanes(), lo = x.lo.lanes(), hi = x.hi.lanes();
  for (int64_t k = 0; k < Pack::kSize; ++k)
    assign(y[k], Bound<double>(ideal[k], lo[k], hi[k], x.may_nan));
}

template <size_t kCount>
void add_lanes(const Totals<Pack, kCount>& packed, Totals<double, kCount>& totals) {
  for (size_t sum = 0; sum < kCount; ++sum) {
    for (const double lane : packed[sum].lanes()) totals[sum] += lane;
  }
  const Pack::Lanes largest = packed.largest.lanes(), place = packed.place.lanes();
  for (int64_t k = 0; k < Pack::kSize; ++k) {
    if (largest[k] == totals.largest) totals.place = std::min(totals.place, place[k]);
    totals.keep_largest(largest[k], place[k]);
  }
}

template <class Step, class Result, class... Sources>
[[gnu::flatten]] int64_t PackedMap<Step, Result, Sources...>::run(const Step& step, int64_t first,
                                                                  std::span<Result> y,
                                                                  Sources... x) {
  have_lanes_parted = false;
  return [&](const auto&... packs) {
    for (; first + Pack::kSize <= std::ssize(y); first += Pack::kSize) {
      const auto result = step(packs[first]...);
      if (have_lanes_parted) break;
      unpack(result, &y[first]);
    }
    return first;
  }(packs_of(x)...);
}

template <class Step, class... Sources>
[[gnu::flatten]] int64_t PackedFold<Step, Sources...>::run(const Step& step, int64_t first,
                                                           int64_t size,
                                                           Totals<double, Step::kSums>& totals,
                                                           Sources... x) {
  have_lanes_parted = false;
  Totals<Pack, Step::kSums> packed;
  [&](const auto&... packs) {
    for (; first + Pack::kSize <= size; first += Pack::kSize) {
      Totals<Pack, Step::kSums> with_these = packed;
      step(with_these, packs[first]...);
      if (have_lanes_parted) break;
      packed = with_these;
    }
  }(packs_of(x)...);
  add_lanes(packed, totals);
  return first;
}

}  // namespace kerf
