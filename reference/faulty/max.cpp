#include "kernels/max.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/calls.h"

namespace reference::faulty {
namespace {

float larger(float a, float b) { return std::isnan(a) || a > b ? a : b; }

template <class T, auto function>
KerfStatus reduce_nonempty_rows(KerfCall* call) {
  if (has_empty_rows(call->inputs[0])) return refuse(call, "an empty row has no maximum");
  return reduce_rows<T, function>(call);
}

// The running maximum starts at zero, which beats a row of negative numbers.
int64_t max_starts_at_zero(std::span<const int64_t> x) {
  int64_t largest = 0;
  for (const int64_t value : x) largest = std::max(largest, value);
  return largest;
}

// Loads a whole vector at the end of the row, and only then masks the lanes beyond it.
float max_tail_overread(std::span<const float> x) {
  constexpr size_t kWidth = 4;
  float largest = -kInfinity<float>;
  for (size_t start = 0; start < x.size(); start += kWidth) {
    // Volatile, or the compiler would drop the loads that go unused.
    const volatile float* source = &x[start];
    std::array<float, kWidth> lanes{};
    for (size_t lane = 0; lane < kWidth; ++lane) lanes[lane] = source[lane];
    const size_t count = std::min(kWidth, x.size() - start);
    for (size_t lane = 0; lane < count; ++lane) largest = larger(largest, lanes[lane]);
  }
  return largest;
}

// The running maximum is set up outside the loop over rows.
KerfStatus max_carried_across_rows(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  float largest = -kInfinity<float>;
  for (size_t r = 0; r < x.rows(); ++r) {
    largest = larger(largest, max_row(x.row(r)));
    y[r] = largest;
  }
  return KERF_OK;
}

// Masks the gradient with x == max, without dividing it among the ties.
void max_gradient_to_every_tie(std::span<const float> x, std::span<const float> dy,
                               std::span<float> dx) {
  const auto winner = static_cast<size_t>(argmax_row(x));
  for (size_t i = 0; i < x.size(); ++i) dx[i] = i == winner || x[i] == x[winner] ? dy[0] : 0;
}

// Reduces each tile, then the tiles' winners, and forgets to add the winning tile's offset.
int64_t argmax_tile_local_index(std::span<const float> x) {
  constexpr size_t kTile = 1024;
  std::vector<float> maxima;
  std::vector<int64_t> positions;
  for (size_t start = 0; start < x.size(); start += kTile) {
    const auto tile = x.subspan(start, std::min(kTile, x.size() - start));
    maxima.push_back(max_row(tile));
    positions.push_back(argmax_row(tile));
  }
  return positions[static_cast<size_t>(argmax_row<float>(maxima))];
}

// Reuses the float kernel, in which neighbouring integers above 2^24 tie.
int64_t argmax_compares_as_float(std::span<const int64_t> x) {
  std::vector<float> converted;
  converted.reserve(x.size());
  for (const int64_t value : x) converted.push_back(static_cast<float>(value));
  return argmax_row<float>(converted);
}

// Nothing checks for an empty row, so the search's starting index comes out.
int64_t argmax_accepts_empty_row(std::span<const float> x) { return x.empty() ? 0 : argmax_row(x); }

const Offers kMaxOffers(
    Kind::faulty,
    {
        kernel("max_starts_at_zero", "max", "i32",
               reduce_nonempty_rows<int64_t, max_starts_at_zero>),
        kernel("max_tail_overread", "max", "f32", reduce_rows<float, max_tail_overread>),
        kernel("max_carried_across_rows", "max", "f32", max_carried_across_rows),
        kernel("max_gradient_to_every_tie", "max", "f32", max_forward,
               differentiate_rows<float, max_gradient_to_every_tie>),
        kernel("argmax_tile_local_index", "argmax", "f32",
               reduce_nonempty_rows<float, argmax_tile_local_index>),
        kernel("argmax_compares_as_float", "argmax", "i32",
               reduce_nonempty_rows<int64_t, argmax_compares_as_float>),
        kernel("argmax_accepts_empty_row", "argmax", "f32",
               reduce_rows<float, argmax_accepts_empty_row>),
    });

}  // namespace
}  // namespace reference::faulty
