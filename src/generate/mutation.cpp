#include "generate/mutation.h"

#include <cmath>

#include "generate/assembly.h"
#include "generate/random_case.h"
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

void resize(const Space& space, Case& c, Rng& rng) {
  const Sizes old_sizes = sizes_of(space.op, c);
  Sizes sizes = old_sizes;
  const auto lead = static_cast<int>(rng.below(static_cast<int64_t>(sizes.size())));
  const int64_t choices[] = {sizes[lead] + 1, sizes[lead] - 1, sizes[lead] * 2,
                             random_length(space, rng)};
  sizes[lead] = rng.pick(choices);
  sizes = space.pooled(space.constrained(sizes, lead));
  if (!space.fits(sizes)) return;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (old_sizes[dim] == 0 && sizes[dim] > 0) return;
  }
  // Cutting before growing keeps every step within the limits.
  for (const bool growing : {false, true}) {
    for (int dim = 0; dim < static_cast<int>(sizes.size()); ++dim) {
      const int64_t old_size = old_sizes[dim];
      const bool changes = sizes[dim] != old_size || (dim == lead && old_size > 0);
      if (!changes || growing != (sizes[dim] > old_size)) continue;
      // Starting anywhere also moves the values to other lanes of the kernel's vectors.
      const int64_t start = rng.one_in(2) ? 0 : rng.below(old_size);
      std::vector<int64_t> positions(sizes[dim]);
      for (int64_t i = 0; i < sizes[dim]; ++i) positions[i] = (start + i) % old_size;
      c = take(space.op, c, dim, positions);
    }
  }
}

void mutate_surroundings(const Space& space, Case& c, Rng& rng) {
  if (rng.one_in(2)) fill_indices(space, c, static_cast<Layout>(rng.below(kNumLayouts)), rng);
  for (size_t i = space.op.inputs.size(); i < c.operands.size(); ++i) {
    const Operand& attribute = space.op.operand(i);
    if (attribute.role == Role::seed) c.operands[i].set_integer(0, rng.below(int64_t{1} << 31U));
    if (attribute.role == Role::option) c.operands[i].set_real(0, rng.pick(attribute.values));
  }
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
