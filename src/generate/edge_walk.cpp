#include "generate/edge_walk.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "generate/edge_stages.h"
#include "generate/first_pass.h"
#include "generate/thinning.h"
#include "generate/variation.h"
#include "signature/reshaping.h"
#include "signature/structure.h"

namespace kerf {
namespace {

void fill_operands(const Op& op, const Recipe& recipe, Case& c, Rng& rng) {
  // A product is only exact if both of its factors are.
  const Fill companion{is_exact(recipe.fill.pattern) ? Pattern::small_integers : Pattern::ordinary};
  for (int i = 0; i < static_cast<int>(op.num_operands()); ++i) {
    const Operand& operand = op.operand(i);
    Tensor& tensor = c.operands[i];
    const bool chosen = i == recipe.operand || recipe.operand < 0;
    if (operand.role == Role::value && (chosen || operand.values.empty())) {
      fill_tensor(tensor, axis_along(operand, recipe.dim), chosen ? recipe.fill : companion, rng);
    } else if (operand.role == Role::seed) {
      tensor.set_integer(0, static_cast<int64_t>(recipe.seed));
    } else if (operand.role == Role::mask) {
      fill_mask(tensor, rng);
    } else if (operand.role == Role::option || operand.role == Role::mode) {
      for (int64_t k = 0; k < tensor.size(); ++k)
        tensor.set_real(k, operand.values[recipe.option % operand.values.size()]);
    }
  }
}

void apply_setting(const Space& space, int64_t setting, Case& c) {
  for (const int i : switches(space)) {
    const std::vector<double>& values = space.op.operand(i).values;
    c.operands[i].set_real(0, values[setting % std::ssize(values)]);
    setting /= std::ssize(values);
  }
}

void drop_axes(const Op& op, const Recipe& recipe, Case& c) {
  std::vector<Broadcast> broadcasts(op.inputs.size());
  broadcasts[recipe.scalar] = {.dropped = 1, .ones = 1};
  arrange(op, c, recipe.sizes, form_of(op, Outlines(c.operands)), broadcasts);
}

void set_destination(const Op& op, const Recipe& recipe, Case& c) {
  c.out = recipe.out;
  c.layouts.clear();
  if (recipe.layout == Layout::contiguous) return;
  c.layouts.resize(op.inputs.size());
  c.layouts.resize(op.inputs.size() + op.outputs.size(), recipe.layout);
  if (c.out.input >= 0) c.layouts[c.out.input] = recipe.layout;
}

void lay_out(const Space& space, const Recipe& recipe, Case& c) {
  const Op& op = space.op;
  // An elementwise op has one length, so only its form can give it an axis of size 1.
  if (op.is_elementwise() && recipe.dim >= 0 && space.any_rank && op.any_rank)
    arrange(op, c, recipe.sizes, {.frame = {recipe.sizes[op.batch], 1}, .before = 2}, {});
  c.layouts.assign(op.inputs.size() + op.outputs.size(), recipe.layout);
}

// A compilation takes as long as hundreds of calls. So recipes that can share one go in runs, and
// the runs take turns, those first that get the most cases out of theirs.
std::vector<Recipe> in_runs(const Space& space, std::vector<Recipe> recipes) {
  constexpr size_t kRun = 256;
  // The first two, an empty case and a tiny one, stay first for the smallest budgets.
  const size_t kept = std::min<size_t>(2, recipes.size());
  std::map<std::tuple<Sizes, int, int64_t, int>, std::vector<size_t>> by_compilation;
  // Each varied recipe may need a compilation of its own. The other engines vary the pool's shapes
  // too, so those recipes can wait.
  std::vector<size_t> varied, waiting;
  for (size_t i = kept; i < recipes.size(); ++i) {
    const Recipe& r = recipes[i];
    if (r.varied) {
      (space.pooled(r.sizes) == r.sizes ? waiting : varied).push_back(i);
    } else {
      by_compilation[{r.sizes, r.option, r.setting, r.scalar}].push_back(i);
    }
  }
  std::vector<std::vector<size_t>> groups;
  groups.reserve(by_compilation.size());
  for (auto& [key, group] : by_compilation) groups.push_back(std::move(group));
  std::sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return std::pair(b.size(), a.front()) < std::pair(a.size(), b.front());
  });

  std::vector<Recipe> ordered(recipes.begin(), recipes.begin() + static_cast<ptrdiff_t>(kept));
  const auto take = [&](const std::vector<size_t>& group, size_t first, size_t count) {
    for (size_t i = first; i < std::min(group.size(), first + count); ++i)
      ordered.push_back(std::move(recipes[group[i]]));
  };
  size_t turn = 0;
  for (size_t first = 0; !groups.empty() && first < groups.front().size(); first += kRun) {
    for (const std::vector<size_t>& group : groups) {
      if (first >= group.size()) break;
      take(group, first, kRun);
      take(varied, turn++, 1);
    }
  }
  take(varied, turn, varied.size());
  take(waiting, 0, waiting.size());
  return ordered;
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
  if (!space.pool.empty()) recipes_ = in_runs(space, std::move(recipes_));
  for (uint64_t seed = 0; Recipe & recipe : recipes_) recipe.seed = seed++;
  first_pass_ = put_first_pass_first(space, recipes_);
}

Case case_from(const Space& space, const Recipe& recipe) {
  const Op& op = space.op;
  Rng rng(recipe.seed);
  Case c = blank_case(op, space.dtype, recipe.sizes);

  fill_operands(op, recipe, c, rng);
  if (recipe.is_thin) thin_out(op, c, rng);
  if (recipe.setting != 0) apply_setting(space, recipe.setting, c);
  if (recipe.varied) draw_options(op, c, true, rng);
  fill_indices(space, c, recipe.spread, rng);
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

  complete(space, c, recipe.varied, rng);
  if (recipe.scalar >= 0) drop_axes(op, recipe, c);
  if (recipe.out.is_given) {
    set_destination(op, recipe, c);
  } else if (recipe.layout != Layout::contiguous) {
    lay_out(space, recipe, c);
  }
  if (space.gradients && recipe.asks_for_gradients) add_output_grads(op, c, rng);
  draw_placement(op, c, rng);
  return c;
}

}  // namespace kerf
