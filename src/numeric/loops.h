#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "numeric/arithmetic.h"
#include "numeric/dispatch.h"

// Loops over a step, which is written once for any real type. In doubles they run it on a Pack of
// elements at a time, and go one by one only where a pack's elements would take different branches.
// Each such use needs a line in simd/steps.cpp.
namespace kerf {

// A loop's sources are Lines, pointers, and these two.
template <class T>
struct Same {
  const T& value;
  const T& operator[](int64_t /*i*/) const { return value; }
};
template <class T>
Same(const T&) -> Same<T>;

struct Counting {
  double operator[](int64_t i) const { return static_cast<double>(i); }
};

// What a step gathers from all the elements.
template <class R, size_t kCount>
struct Totals {
  std::array<R, kCount> sums{};
  R largest = -kInfinity;
  R place = -1;  // of the first of the largest

  R& operator[](size_t i) { return sums[i]; }
  const R& operator[](size_t i) const { return sums[i]; }
  void keep_largest(const R& value) { largest = real::max(largest, value); }
  void keep_largest(const R& value, const R& position) {
    place = real::if_less(largest, value, position, place);
    keep_largest(value);
  }
};

template <class T>
void assign(T& to, const T& value) {
  to = value;
}

// These two start at `first`, and return where they had to stop.
template <class Step, class Result, class... Sources>
struct PackedMap {
  static int64_t run(const Step& step, int64_t first, std::span<Result> y, Sources... x);
};

template <class Step, class... Sources>
struct PackedFold {
  static int64_t run(const Step& step, int64_t first, int64_t size,
                     Totals<double, Step::kSums>& totals, Sources... x);
};

template <class R, class Packs, class One>
void by_packs(int64_t size, Packs packs, One one) {
  constexpr int64_t kShortest = 8, kLeastPause = 4;
  for (int64_t i = 0, pause = 0; i < size;) {
    int64_t end = size;
    if constexpr (std::is_same_v<R, double>) {
      if (use_vectors && size - i >= kShortest) {
        const int64_t first = std::exchange(i, packs(i));
        // Where packs keep failing, they are tried ever less often.
        pause = i - first > pause ? kLeastPause : 2 * pause + kLeastPause;
        end = std::min(size, i + pause);
      }
    }
    for (; i < end; ++i) one(i);
  }
}

// y[i] = step(x[i]...)
template <class R, class Step, class Result, class... Sources>
void map_each(const Step& step, std::span<Result> y, Sources... x) {
  by_packs<R>(
      std::ssize(y),
      [&](auto first) { return PackedMap<Step, Result, Sources...>::run(step, first, y, x...); },
      [&](int64_t i) { assign(y[i], step(x[i]...)); });
}

// y[i] = step(m, x[i]...)
template <class R, class Step, class... Sources>
void map_bounds(const Arithmetic<R>& m, const Step& step,
                std::type_identity_t<std::span<Bound<R>>> y, Sources... x) {
  map_each<R>(step, y, Same{m}, x...);
}

// step(totals, x[i]...), in any order.
template <class R, class Step, class... Sources>
void fold_into(Totals<R, Step::kSums>& totals, const Step& step, int64_t size, Sources... x) {
  by_packs<R>(
      size,
      [&](auto first) {
        return PackedFold<Step, Sources...>::run(step, first, size, totals, x...);
      },
      [&](int64_t i) { step(totals, x[i]...); });
}

template <class R, class Step, class... Sources>
Totals<R, Step::kSums> fold(const Step& step, int64_t size, Sources... x) {
  Totals<R, Step::kSums> totals;
  fold_into<R>(totals, step, size, x...);
  return totals;
}

}  // namespace kerf
