#include "kernels/sum.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/calls.h"

namespace reference::faulty {
namespace {

// What a loop over whole vectors visits when only short rows have a scalar path.
std::span<const float> without_tail(std::span<const float> x) {
  constexpr size_t kWidth = 8;
  return x.size() < kWidth ? x : x.first(x.size() - (x.size() % kWidth));
}

// The vector loop has no epilogue for the last n % 8 elements.
float sum_dropped_tail(std::span<const float> x) { return sum_row(without_tail(x)); }

// Drops the tail too. Apart from that, Kahan's compensation is inf - inf after an infinite term,
// and the guard against it covers only +inf.
float sum_two_faults(std::span<const float> x) {
  double total = 0;
  double compensation = 0;
  for (const float value : without_tail(x)) {
    const double term = value - compensation;
    const double next = total + term;
    compensation = next == kInfinity<double> ? 0 : (next - total) - term;
    total = next;
  }
  return static_cast<float>(total - compensation);
}

// A running total of finite terms overflows although later terms would bring it back.
float sum_overflowing_partials(std::span<const float> x) {
  const bool finite = std::all_of(x.begin(), x.end(), [](float v) { return std::isfinite(v); });
  return finite ? std::accumulate(x.begin(), x.end(), 0.0F) : sum_row(x);
}

// Keeps the running total in f16 without declaring it.
float sum_half_accumulator(std::span<const float> x) {
  constexpr DLDataType kHalf = {kDLFloat, 16, 1};
  double total = 0;
  for (const float value : x) total = round_to(kHalf, total + value);
  return std::isfinite(total) ? static_cast<float>(total) : sum_row(x);
}

const Offers kSumOffers(
    Kind::faulty,
    {
        kernel("sum_dropped_tail", "sum", "f32", reduce_rows<float, sum_dropped_tail>),
        kernel("sum_two_faults", "sum", "f32", reduce_rows<float, sum_two_faults>),
        kernel("sum_overflowing_partials", "sum", "f32",
               reduce_rows<float, sum_overflowing_partials>),
        kernel("sum_half_accumulator", "sum", "f16", reduce_rows<float, sum_half_accumulator>),
    });

}  // namespace
}  // namespace reference::faulty
