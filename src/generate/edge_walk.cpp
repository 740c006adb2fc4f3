#include "generate/edge_walk.h"

#include "generate/edge_stages.h"
#include "generate/variation.h"
#include "signature/structure.h"

namespace kerf {
namespace {

void fill_operands(const Op& op, const Recipe& recipe, uint64_t position, Case& c, Rng& rng) {
  // A product is only exact if both of its factors are.
  const Fill companion{is_exact(recipe.fill.pattern) ? Pattern::small_integers : Pattern::ordinary};
  for (int i = 0; i < static_cast<int>(op.num_operands()); ++i) {
    const Operand& operand = op.operand(i);
    Tensor& tensor = c.operands[i];
    const bool chosen = i == recipe.operand || recipe.operand < 0;
    if (operand.role == Role::value && (chosen || operand.values.empty())) {
      fill_tensor(tensor, axis_along(operand, recipe.dim), chosen ? recipe.fill : companion, rng);
    } else if (operand.role == Role::seed) {
      tensor.set_integer(0, static_cast<int64_t>(position));
    } else if (operand.role == Role::mask) {
      fill_mask(tensor, rng);
    } else if (operand.role == Role::option || operand.role == Role::mode) {
      for (int64_t k = 0; k < tensor.size(); ++k)
        tensor.set_real(k, operand.values[recipe.option % operand.values.size()]);
    }
  }
}

}  // namespace

EdgeWalk::EdgeWalk(const Space& space) : space_(space) {
  std::vector<std::vector<Recipe>> stages = edge_stages(space);
  size_t longest = 0;
  for (const auto& stage : stages) longest = std::max(longest, stage.size());
  // A very long case costs as much as a thousand others, so those few come after that many.
  std::vector<Recipe> costly;
  for (size_t i = 0; i < longest; ++i) {
    for (auto& stage : stages) {
      if (i >= stage.size()) continue;
      const bool is_costly = footprint(space.op, stage[i].sizes) > kDefaultMaxElements;
      (is_costly ? costly : recipes_).push_back(std::move(stage[i]));
    }
  }
  recipes_.insert(recipes_.begin() + std::min<ptrdiff_t>(std::ssize(recipes_), 1000),
                  costly.begin(), costly.end());
}

Case EdgeWalk::at(uint64_t position) const {
  const Recipe& recipe = recipes_[position];
  const Op& op = space_.op;
  Rng rng(position);
  Case c = blank_case(op, space_.dtype, recipe.sizes);

  fill_operands(op, recipe, position, c, rng);
  if (recipe.varied) draw_options(op, c, true, rng);
  fill_indices(space_, c, recipe.spread, rng);
  for (const int operand : recipe.stray < 0 ? std::vector<int>() : index_operands(op)) {
    const int64_t last = c.operands[operand].size() - 1;
    misplace_index(op, c, operand, rng.one_in(2) ? 0 : last, recipe.stray);
  }

  const uint64_t lane = rng.next() >> 1U;
  for (const Recipe::Mark& mark : recipe.marks) {
    Tensor& tensor = c.operands[mark.operand];
    if (tensor.size() == 0) continue;
    const int axis = axis_along(op.operand(mark.operand), recipe.dim);
    const auto number = static_cast<int64_t>(lane % count_lanes(tensor, axis));
    mark_lane(lane_of(tensor, axis, number), mark.place, mark.bits);
  }

  complete(space_, c, recipe.varied, rng);
  if (space_.gradients) add_output_grads(op, c, rng);
  if (rng.one_in(4)) c.guard = Guard::before;
  return c;
}

}  // namespace kerf
