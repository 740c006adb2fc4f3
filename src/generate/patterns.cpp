#include "generate/patterns.h"

#include <bit>
#include <cmath>

namespace kerf {
namespace {

constexpr int64_t kBlock = 128;

double small_integer(Rng& rng) {
  static constexpr double kValues[] = {-3, -2, -1, 1, 2, 3};
  return rng.pick(kValues);
}

double wide_magnitude(DType dtype, Rng& rng) {
  const FloatFormat& format = format_of(dtype);
  const int64_t exponent = is_float(dtype)
                               ? rng.between(format.subnormal_exponent(), format.max_exponent)
                               : rng.below(8 * static_cast<int64_t>(size_of(dtype)));
  return (1 + rng.unit()) * power_of_two(static_cast<int>(exponent));
}

// What one lane's elements have in common.
struct LaneTraits {
  double level;
  int64_t chosen;
};

// The elements of a lane from `first` on.
void draw_pattern(Pattern pattern, const Lane& lane, int64_t first, const LaneTraits& traits,
                  std::span<double> values, Rng& rng) {
  const auto each = [&](auto value_at) {
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = value_at(first + i);
  };
  const auto progress = [&](int64_t i) {
    return static_cast<double>(i + 1) / static_cast<double>(lane.size);
  };
  const auto spike = [&](int64_t i) {
    return i == traits.chosen || rng.one_in(lane.size / 8 + 2) ? small_integer(rng) : 0;
  };
  switch (pattern) {
    case Pattern::small_integers:
      return each([&](int64_t) { return small_integer(rng); });
    case Pattern::alternating:
      return each([](int64_t i) { return i % 2 == 0 ? 1 : -1; });
    case Pattern::spike_last:
      return each([&](int64_t i) { return i == lane.size - 1 ? 8 : 0; });
    case Pattern::spike_first:
      return each([](int64_t i) { return i == 0 ? 8 : 0; });
    case Pattern::spikes:
      return each(spike);
    case Pattern::rising:
      return each([&](int64_t i) { return 4 * progress(i); });
    case Pattern::falling:
      return each([&](int64_t i) { return 5 - 4 * progress(i); });
    case Pattern::negative:
      return each([&](int64_t) { return -0.5 - 2 * rng.unit(); });
    case Pattern::positive:
      return each([&](int64_t) { return 0.5 + 2 * rng.unit(); });
    case Pattern::constant:
      return each([&](int64_t) { return traits.level; });
    case Pattern::ties:
      return each([&](int64_t) { return traits.level + static_cast<double>(rng.below(2)); });
    case Pattern::dominant:
      return each([&](int64_t i) { return i == traits.chosen ? 24 : rng.bell(); });
    case Pattern::wide:
      return each([&](int64_t) {
        const double sign = rng.sign();
        return sign * wide_magnitude(lane.tensor->dtype(), rng);
      });
    default:
      return each([&](int64_t) { return rng.bell(); });
  }
}

// Makes the second half undo the first, but for one small term.
void cancel_halves(const Lane& lane) {
  for (int64_t i = 0; i < lane.size / 2; ++i) {
    lane.set(lane.size - 1 - i, -lane.tensor->real(lane.element(i)));
  }
  if (lane.size > 2) lane.set(lane.size / 2, lane.tensor->real(lane.first) / 1024);
}

}  // namespace

int64_t count_lanes(const Tensor& tensor, int axis) {
  if (tensor.size() == 0) return 0;
  return tensor.shape().rank() == 0 ? 1 : tensor.size() / tensor.shape()[axis];
}

Lane lane_of(Tensor& tensor, int axis, int64_t number) {
  const Shape& shape = tensor.shape();
  if (shape.rank() == 0) return {&tensor, 0, 1, 1};
  const int64_t stride = shape.stride(axis);
  if (stride == 1) return {&tensor, number * shape[axis], 1, shape[axis]};
  return {&tensor, number / stride * stride * shape[axis] + number % stride, stride, shape[axis]};
}

void fill_lane(const Lane& lane, const Fill& fill, Rng& rng) {
  if (fill.pattern == Pattern::any_bits) {
    for (int64_t i = 0; i < lane.size; ++i) lane.tensor->set_bits(lane.element(i), rng.next());
    return;
  }
  const DType dtype = lane.tensor->dtype();
  const double limit = format_of(dtype).max();
  // Integers need more room than a unit spread to differ at all.
  const bool spread = !is_float(dtype) && !is_exact(fill.pattern) && fill.pattern != Pattern::ties;
  const double scale = spread ? 16 * fill.scale : fill.scale;
  const LaneTraits traits{rng.bell(), rng.below(lane.size)};
  // A block at a time, so that each step is a tight loop.
  std::array<double, kBlock> block;
  for (int64_t first = 0; first < lane.size; first += kBlock) {
    const std::span<double> values(block.data(), std::min(kBlock, lane.size - first));
    draw_pattern(fill.pattern, lane, first, traits, values, rng);
    for (double& value : values) {
      value = fill.offset + scale * value;
      value = dtype == DType::u8 ? std::abs(value) : std::min(std::max(value, -limit), limit);
    }
    lane.tensor->set_reals(lane.element(first), lane.stride, values);
  }
  if (fill.pattern == Pattern::cancelling) cancel_halves(lane);
}

void fill_tensor(Tensor& tensor, int axis, const Fill& fill, Rng& rng) {
  for (int64_t number = 0, lanes = count_lanes(tensor, axis); number < lanes; ++number) {
    fill_lane(lane_of(tensor, axis, number), fill, rng);
  }
}

void mark_lane(const Lane& lane, Place place, uint64_t bits) {
  const int64_t last = lane.size - 1;
  // The largest tile that leaves something after it.
  const auto block = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(last, 1)));
  const int64_t ranges[kNumPlaces][2] = {
      {0, 0},         {last, last},  {0, last},    {last / 2, last / 2},
      {0, block - 1}, {block, last}, {0, last - 1}};
  const int64_t* range = ranges[static_cast<int>(place)];
  for (int64_t i = range[0]; i <= range[1]; ++i) lane.tensor->set_bits(lane.element(i), bits);
}

}  // namespace kerf
