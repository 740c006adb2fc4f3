#include "generate/thinning.h"

#include <algorithm>

#include "generate/assembly.h"
#include "generate/patterns.h"

namespace kerf {
namespace {

void thin_lane(const Lane& lane, Rng& rng) {
  const int64_t first = rng.one_in(4) ? lane.size - 1 : rng.below(lane.size);
  const int64_t second = rng.one_in(2) ? first : rng.below(lane.size);
  for (int64_t i = 0; i < lane.size; ++i) {
    if (i != first && i != second) lane.tensor->set_bits(lane.element(i), 0);
  }
}

}  // namespace

bool has_summed_inputs(const Op& op) {
  return std::ranges::any_of(op.inputs, [](const Operand& x) { return x.summed_dim >= 0; });
}

void thin_out(const Op& op, Case& c, Rng& rng) {
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    // One that stays dense lets each of its numbers have a say.
    if (op.inputs[i].summed_dim < 0 || rng.one_in(8)) continue;
    Tensor& x = c.operands[i];
    const int axis = axis_along(op.inputs[i], op.inputs[i].summed_dim);
    for (int64_t number = 0, lanes = count_lanes(x, axis); number < lanes; ++number)
      thin_lane(lane_of(x, axis, number), rng);
  }
}

}  // namespace kerf
