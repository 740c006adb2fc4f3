#include "generate/mutation.h"

#include <cmath>

#include "generate/assembly.h"
#include "generate/random_case.h"
#include "generate/variation.h"
#include "signature/reshaping.h"
#include "signature/structure.h"

namespace kerf {
namespace {

void mutate_element(const Space& space, const Lane& lane, Rng& rng) {
  Tensor& tensor = *lane.tensor;
  const int64_t i = lane.element(rng.below(lane.size));
  const int64_t width = 8 * static_cast<int64_t>(size_of(tensor.dtype()));
  switch (rng.below(6)) {
    case 0:
      tensor.set_bits(i, tensor.bits(i) ^ uint64_t{1} << rng.below(width));
      break;
    case 1: {  // a step of any size, counted in ULPs
      const int64_t reach = int64_t{1} << rng.below(width - 6);
      tensor.set_bits(i, tensor.bits(i) + rng.between(-reach, reach));
      break;
    }
    case 2:
      tensor.set_real(i, tensor.real(i) + rng.bell());
      break;
    case 3:
      tensor.set_bits(i, tensor.bits(rng.below(tensor.size())));
      break;
    case 4:
      tensor.set_real(i, -tensor.real(rng.below(tensor.size())));
      break;
    default:
      sprinkle(space, lane, rng);
  }
}

void mutate_lane(const Space& space, const Lane& lane, Rng& rng) {
  if (rng.one_in(3)) {
    fill_lane(lane, random_fill(space, rng), rng);
    return;
  }
  const double size = power_of_two(static_cast<int>(rng.between(-12, 12)));
  const double change = rng.one_in(4) ? -size : size;
  const bool shift = rng.one_in(2);
  for (int64_t i = 0; i < lane.size; ++i) {
    const double value = lane.tensor->real(lane.element(i));
    lane.set(i, shift ? value + change : value * change);
  }
}

// Starting anywhere also moves the values to other lanes of the kernel's vectors.
std::vector<int64_t> cyclic_positions(int64_t old_size, int64_t size, Rng& rng) {
  const int64_t start = rng.one_in(2) ? 0 : rng.below(old_size);
  std::vector<int64_t> positions(size);
  for (int64_t i = 0; i < size; ++i) positions[i] = (start + i) % std::max<int64_t>(old_size, 1);
  return positions;
}

void resize(const Space& space, Case& c, Rng& rng) {
  const std::vector<int> free = free_extents(space.op, c);
  if (free.empty()) return;
  const Sizes old_sizes = extents_of(space.op, c);
  const auto declared = static_cast<int>(space.op.dims.size());
  const int lead = rng.pick(free);
  const int64_t choices[] = {old_sizes[lead] + 1, old_sizes[lead] - 1, old_sizes[lead] * 2,
                             random_length(space, rng)};
  const int64_t length = std::max<int64_t>(rng.pick(choices), 0);
  Sizes sizes(old_sizes.begin(), old_sizes.begin() + declared);
  if (lead >= declared) {
    sizes[space.op.batch] = sizes[space.op.batch] / std::max<int64_t>(old_sizes[lead], 1) * length;
    if (old_sizes[lead] == 0 || !space.pool.empty() || !space.fits(sizes)) return;
    c = take(space.op, c, lead, cyclic_positions(old_sizes[lead], length, rng));
    return;
  }
  sizes[lead] = length;
  sizes = space.pooled(space.constrained(sizes, lead));
  const auto is_emptied = [&](int dim) {
    return dim < declared && old_sizes[dim] == 0 && sizes[dim] > 0;
  };
  if (!space.fits(sizes) || std::any_of(free.begin(), free.end(), is_emptied)) return;
  // Cutting before growing keeps every step within the limits.
  for (const bool growing : {false, true}) {
    for (const int dim : free) {
      if (dim >= declared || (sizes[dim] == old_sizes[dim] && dim != lead)) continue;
      if (growing != (sizes[dim] > old_sizes[dim])) continue;
      c = take(space.op, c, dim, cyclic_positions(old_sizes[dim], sizes[dim], rng));
    }
  }
}

void mutate_surroundings(const Space& space, Case& c, Rng& rng) {
  if (rng.one_in(2)) fill_indices(space, c, static_cast<Spread>(rng.below(kNumSpreads)), rng);
  draw_options(space.op, c, false, rng);
  if (rng.one_in(4)) draw_layouts(space, c, rng);
  if (space.gradients) add_output_grads(space.op, c, rng);
  c.guard = rng.one_in(4) ? Guard::before : Guard::after;
}

}  // namespace

void mutate(const Space& space, Case& c, Rng& rng) {
  const int64_t kind = rng.below(16);
  Tensor& tensor = c.operands[rng.pick(space.value_operands())];
  if (kind == 0 || tensor.size() == 0) {
    c = random_case(space, rng);
  } else if (kind < 3) {
    resize(space, c, rng);
  } else if (kind < 5) {
    mutate_surroundings(space, c, rng);
  } else {
    const int rank = tensor.shape().rank();
    const int axis = rng.one_in(4) ? static_cast<int>(rng.below(rank)) : rank - 1;
    const Lane lane = lane_of(tensor, axis, rng.below(count_lanes(tensor, axis)));
    if (kind < 8) {
      mutate_lane(space, lane, rng);
    } else {
      mutate_element(space, lane, rng);
    }
  }
  space.finish(c);
  if (space.op.conform == nullptr || !space.admits(c) || !form_of(space.op, c).is_plain()) return;
  if (validity_of(space.op, c, space.choices).demand < Demand::refuse || rng.one_in(16)) return;
  space.op.conform(c);
  space.apply_pins(c);
}

void cross_over(const Space& space, Case& c, const Case& donor, Rng& rng) {
  const int operand = rng.pick(space.value_operands());
  Tensor& to = c.operands[operand];
  const Tensor& from = donor.operands[operand];
  int64_t source = rng.below(from.size());
  for (int64_t i = rng.below(to.size()); i < to.size() && source < from.size(); ++i) {
    to.set_bits(i, from.bits(source++));
  }
}

}  // namespace kerf
