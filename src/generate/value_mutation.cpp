#include "generate/value_mutation.h"

#include <cmath>

#include "generate/random_case.h"

namespace kerf {
namespace {

int64_t width_of(DType dtype) { return 8 * static_cast<int64_t>(size_of(dtype)); }
uint64_t sign_of(DType dtype) { return uint64_t{1} << (width_of(dtype) - 1); }

uint64_t any_bits_of(const Tensor& values, Rng& rng) {
  return values.bits(rng.below(values.size()));
}

double any_value(const Space& space, const Case& c, Rng& rng) {
  const Tensor& tensor = c.operands[rng.pick(space.value_operands())];
  return tensor.size() == 0 ? 1 : tensor.real(rng.below(tensor.size()));
}

// Code compares an input with a constant, with a range between two, or with a multiple of another.
double hinted_value(const Space& space, const Hints& hints, const Case& c, Rng& rng) {
  const int64_t i = rng.below(std::ssize(hints.reals));
  const double hint = hints.reals[i], next = hints.reals[(i + 1) % hints.reals.size()];
  const double sign = rng.one_in(3) ? -1 : 1;
  switch (rng.below(8)) {
    case 0:
    case 1:
      return sign * (hint + (next - hint) * rng.unit());
    case 2:
      return sign / hint;
    case 3:
      return any_value(space, c, rng) * (rng.one_in(2) ? hint : 1 / hint);
    default:
      return sign * hint;
  }
}

void set_hinted(const Space& space, const Hints& hints, const Case& c, Tensor& tensor, int64_t i,
                Rng& rng) {
  if (!is_float(tensor.dtype()) && !hints.lengths.empty() && rng.one_in(2)) {
    tensor.set_integer(i, rng.pick(hints.lengths));
  } else if (!hints.reals.empty()) {
    tensor.set_real(i, hinted_value(space, hints, c, rng));
  } else {
    tensor.set_bits(i, any_bits_of(space.edges(tensor.dtype()), rng));
  }
  if (rng.one_in(2)) nudge(tensor, i, rng.one_in(2) ? 1 : random_scale(tensor.dtype(), rng), rng);
}

void transform_lane(const Lane& lane, Rng& rng) {
  const double size = power_of_two(static_cast<int>(rng.between(-12, 12)));
  const double change = rng.one_in(4) ? -size : size;
  const bool shift = rng.one_in(2);
  for (int64_t i = 0; i < lane.size; ++i) {
    const double value = lane.tensor->real(lane.element(i));
    lane.set(i, shift ? value + change : value * change);
  }
}

// Every element becomes a neighbour of one of them.
void zoom_lane(const Lane& lane, Rng& rng) {
  const uint64_t centre = lane.tensor->bits(lane.element(rng.below(lane.size)));
  const int64_t scale = random_scale(lane.tensor->dtype(), rng);
  for (int64_t i = 0; i < lane.size; ++i) {
    lane.tensor->set_bits(lane.element(i), centre);
    nudge(*lane.tensor, lane.element(i), scale, rng);
  }
}

}  // namespace

int64_t rank_of(const Tensor& tensor, int64_t i) {
  if (!is_float(tensor.dtype())) return tensor.integer(i);
  const uint64_t bits = tensor.bits(i), sign = sign_of(tensor.dtype());
  return static_cast<int64_t>(bits < sign ? bits : ~(bits - sign));
}

void set_rank(Tensor& tensor, int64_t i, int64_t rank) {
  const auto bits = static_cast<uint64_t>(rank);
  tensor.set_bits(i, is_float(tensor.dtype()) && rank < 0 ? ~bits + sign_of(tensor.dtype()) : bits);
}

void nudge(Tensor& tensor, int64_t i, int64_t scale, Rng& rng) {
  const int64_t reach = int64_t{1} << scale;
  const uint64_t moved = static_cast<uint64_t>(rank_of(tensor, i)) + rng.between(-reach, reach);
  set_rank(tensor, i, static_cast<int64_t>(moved));
}

int64_t random_scale(DType dtype, Rng& rng) {
  return rng.below(is_float(dtype) ? format_of(dtype).precision + 3 : width_of(dtype) - 2);
}

void mutate_element(const Space& space, const Hints& hints, const Case& c, Tensor& tensor,
                    int64_t i, Rng& rng) {
  switch (rng.below(10)) {
    case 0:
      return tensor.set_bits(i,
                             tensor.bits(i) ^ uint64_t{1} << rng.below(width_of(tensor.dtype())));
    case 1:
      return nudge(tensor, i, random_scale(tensor.dtype(), rng), rng);
    case 2:
      return tensor.set_real(i, tensor.real(i) + rng.bell());
    case 3: {
      const double sign = rng.sign();
      return tensor.set_real(i, sign * any_value(space, c, rng));
    }
    case 4:
      return tensor.set_bits(i, rng.next());
    case 5:
    case 6:
      return tensor.set_bits(i, any_bits_of(space.core(tensor.dtype()), rng));
    case 7:
      return tensor.set_bits(i, any_bits_of(space.edges(tensor.dtype()), rng));
    default:
      return set_hinted(space, hints, c, tensor, i, rng);
  }
}

void mark_tile(const Lane& lane, uint64_t bits, Rng& rng) {
  // Long tiles as often as short ones.
  const int64_t widths = std::bit_width<uint64_t>(lane.size);
  const int64_t width = int64_t{1} << (widths - 1 - rng.below(rng.between(1, widths)));
  const int64_t first = rng.below((lane.size + width - 1) / width) * width;
  for (int64_t i = first; i < std::min(first + width, lane.size); ++i)
    lane.tensor->set_bits(lane.element(i), bits);
}

void mutate_lane(const Space& space, const Hints& hints, const Case& c, const Lane& lane,
                 Rng& rng) {
  switch (rng.below(7)) {
    case 0:
      return fill_lane(lane, random_fill(space, lane.tensor->dtype(), rng), rng);
    case 1:
      return transform_lane(lane, rng);
    case 2:
      return zoom_lane(lane, rng);
    case 3:
      for (int64_t i = 0; i < lane.size; ++i)
        set_hinted(space, hints, c, *lane.tensor, lane.element(i), rng);
      return;
    case 4:
      return sprinkle(space, lane, rng);
    default:
      return mark_tile(lane, any_bits_of(space.core(lane.tensor->dtype()), rng), rng);
  }
}

}  // namespace kerf
