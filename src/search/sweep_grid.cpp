#include "search/sweep_grid.h"

#include <algorithm>
#include <cmath>

#include "generate/rng.h"
#include "tensor/tensor.h"

namespace kerf {
namespace {

// Functions do the most within so many binades of 1, which get so many times their share.
constexpr int kCentralBinades = 32;
constexpr double kCentralWeight = 32;

uint64_t bits_of(DType dtype, double value) { return Tensor(dtype, {}, {value}).bits(0); }

// The unit of work, and the least gap between two failing intervals.
uint64_t part_size(DType dtype) {
  if (dtype == DType::f64) return uint64_t{1} << 52U;
  return dtype == DType::f32 ? 1U << 18U : 128;
}

void add_parts(DType dtype, uint64_t first, uint64_t last, std::vector<GridPart>& parts) {
  for (bool more = first <= last; more;) {
    const uint64_t end = std::min(last, first | (part_size(dtype) - 1));
    parts.push_back({first, end, end - first + 1});
    more = end < last;
    first = end + 1;
  }
}

// The magnitudes from `least` to `most`, with this sign bit.
void add_magnitudes(DType dtype, double least, double most, uint64_t sign,
                    std::vector<GridPart>& parts) {
  if (most < 0) return;
  const FloatFormat& format = format_of(dtype);
  least = least > 0 ? least : 0;
  const double low = format.round(least), high = std::abs(format.round(most));
  // A limit that was typed for a number of the dtype stands for that number.
  if (low <= high) add_parts(dtype, sign + bits_of(dtype, low), sign + bits_of(dtype, high), parts);
}

void share_samples(std::vector<GridPart>& parts, uint64_t samples) {
  const auto weight = [](const GridPart& part) {
    const bool central =
        std::abs(exponent_of(std::bit_cast<double>(part.first))) <= kCentralBinades;
    return static_cast<double>(part.count) * (central ? kCentralWeight : 1);
  };
  double total = 0;
  for (const GridPart& part : parts) total += weight(part);
  for (GridPart& part : parts) {
    const auto share = static_cast<uint64_t>(static_cast<double>(samples) * weight(part) / total);
    part.count = std::min(part.count, std::max<uint64_t>(share, 2));
  }
}

}  // namespace

uint64_t GridPart::bits(uint64_t i) const {
  if (is_exhaustive() || i == 0) return first + i;
  if (i == count - 1) return last;
  const uint64_t span = last - first;
  const auto start = static_cast<uint64_t>(static_cast<__uint128_t>(span) * i / count);
  return first + start + Rng(first, i).below(static_cast<int64_t>(span / count));
}

std::vector<GridPart> sweep_grid(DType dtype, const SweepRange& range) {
  const uint64_t sign = bits_of(dtype, -0.0), infinity = bits_of(dtype, kInfinity);
  std::vector<GridPart> parts;
  add_magnitudes(dtype, -range.to, -range.from, sign, parts);
  std::reverse(parts.begin(), parts.end());
  add_magnitudes(dtype, range.from, range.to, 0, parts);
  if (range.has_nans) {
    add_parts(dtype, infinity + 1, sign - 1, parts);
    add_parts(dtype, sign + infinity + 1, sign + (sign - 1), parts);
  }
  if (dtype == DType::f64) share_samples(parts, range.samples);
  return parts;
}

}  // namespace kerf
