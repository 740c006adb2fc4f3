#pragma once

#include <cstdint>

#include "generate/rng.h"
#include "tensor/tensor.h"

namespace kerf {

// A row or a column of a tensor.
struct Lane {
  Tensor* tensor;
  int64_t first, stride, size;

  int64_t element(int64_t i) const { return first + i * stride; }
  void set(int64_t i, double value) const { tensor->set_real(element(i), value); }
};

// A scalar has one lane, of one element, whatever the axis.
int64_t count_lanes(const Tensor& tensor, int axis);
Lane lane_of(Tensor& tensor, int axis, int64_t number);

enum class Pattern : uint8_t {
  ordinary,
  // These four add up exactly in any order, so one dropped term shows.
  small_integers,
  spike_last,
  spike_first,
  spikes,
  rising,
  falling,
  negative,
  positive,
  constant,
  ties,
  cancelling,
  dominant,  // one entry far above the rest
  wide,      // magnitudes from the dtype's whole range
  any_bits,
  // 1 and -1 in turn, so that even a 16-bit total shows one dropped term. Only for very long sums.
  alternating,
};
constexpr int kNumPatterns = static_cast<int>(Pattern::any_bits) + 1;

constexpr bool is_exact(Pattern pattern) {
  return (pattern >= Pattern::small_integers && pattern <= Pattern::spikes) ||
         pattern == Pattern::alternating;
}

// offset + scale · pattern, kept finite.
struct Fill {
  Pattern pattern = Pattern::ordinary;
  double scale = 1;
  double offset = 0;
};

void fill_lane(const Lane& lane, const Fill& fill, Rng& rng);
void fill_tensor(Tensor& tensor, int axis, const Fill& fill, Rng& rng);

// Where in a lane an edge value goes.
enum class Place : uint8_t { first, last, all, middle, head, tail, all_but_last };
constexpr int kNumPlaces = static_cast<int>(Place::all_but_last) + 1;

void mark_lane(const Lane& lane, Place place, uint64_t bits);

}  // namespace kerf
