#include "generate/first_pass.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

#include "generate/edge_stages.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// Only its case shows what a varied recipe holds, and making them all would take too long.
constexpr int kMostVariedMade = 160;
constexpr double kMostElementsMade = 1 << 24;
// Whatever the width of a vector, it has a body beyond this length.
constexpr int64_t kLongestTail = 8;
constexpr int64_t kTile = 32;

class Classes {
 public:
  explicit Classes(const Space& space)
      : space_(space),
        op_(space.op),
        switches_(switches(space)),
        lead_(space.value_operands().front()),
        main_dim_(main_dim(op_, lead_)) {}

  // False if the recipe has no class that an earlier one lacked.
  bool add(const Recipe& recipe) {
    if (recipe.is_like_example) return true;
    const size_t before = seen_.size();
    if (recipe.out.is_given) {
      add_destination(recipe);
    } else if (recipe.layout != Layout::contiguous) {
      note('u', recipe.layout.kind, recipe.dim);
    } else if (!recipe.varied) {
      add_plain(recipe);
    } else if (!is_empty(recipe.sizes) && ++varied_made_ <= kMostVariedMade) {
      elements_made_ += footprint(op_, recipe.sizes);
      if (elements_made_ <= kMostElementsMade) add_form(recipe, case_from(space_, recipe));
    }
    return seen_.size() > before;
  }

 private:
  template <class... Parts>
  void note(char kind, Parts... parts) {
    uint64_t hash = static_cast<uint8_t>(kind);
    ((hash = std::rotl(hash * 0x9e3779b97f4a7c15, 29) + static_cast<uint64_t>(parts)), ...);
    seen_.insert(hash);
  }

  bool is_empty(const Sizes& sizes) const {
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      if (sizes[dim] == 0 && op_.dims[dim].is_length()) return true;
    }
    return false;
  }

  static int64_t length_class(int64_t size) {
    if (size < 4) return size;
    const int64_t remainder = size % 8 == 0 ? 0 : size % 8 == 1 ? 1 : 2;
    return 3 * std::bit_width(static_cast<uint64_t>(size)) + remainder;
  }

  // A length counts only with numbers that show a dropped or misplaced term.
  void add_lengths(const Recipe& recipe) {
    int64_t shortest = INT64_MAX;
    uint64_t past_tile = 0;
    for (int dim = 0; dim < std::ssize(recipe.sizes); ++dim) {
      if (!op_.dims[dim].is_length()) continue;
      shortest = std::min(shortest, recipe.sizes[dim]);
      if (recipe.sizes[dim] > kTile) past_tile |= uint64_t{1} << dim % 64;
      if (recipe.sizes[dim] > 0 && is_empty(recipe.sizes)) continue;
      const bool is_main = dim == main_dim_;
      note('l', dim, length_class(recipe.sizes[dim]), is_main && is_exact(recipe.fill.pattern));
    }
    note('s', length_class(shortest));
    if (shortest == 2 && std::popcount(past_tile) == 2) note('t', past_tile);
  }

  void add_marks(const Recipe& recipe, bool is_long) {
    for (const Recipe::Mark& mark : recipe.marks) {
      bool is_core = op_.operand(mark.operand).role == Role::mask;
      const Tensor& core = space_.core(space_.dtype_of(mark.operand));
      for (int64_t i = 0; i < core.size(); ++i) is_core |= core.bits(i) == mark.bits;
      // A second special value may hide what the first does.
      if (!is_core || (recipe.marks.size() > 1 && op_.operand(mark.operand).role != Role::mask))
        continue;
      note('m', mark.operand, mark.bits, is_long);
      if (is_long && mark.operand == lead_) note('p', mark.bits, mark.place);
    }
  }

  void add_plain(const Recipe& recipe) {
    if (recipe.is_thin) {
      note('n', recipe.dim, length_class(recipe.sizes[recipe.dim]));
      return;
    }
    const Fill& fill = recipe.fill;
    const bool is_plain_fill = fill.scale == 1 && fill.offset == 0;
    const bool has_defaults = recipe.setting == 0 && recipe.option == 0 && recipe.stray < 0;
    if (recipe.marks.empty() && has_defaults && is_plain_fill &&
        (fill.pattern == Pattern::ordinary || is_exact(fill.pattern)))
      add_lengths(recipe);
    if (is_empty(recipe.sizes)) return;
    const bool is_long = std::ranges::max(recipe.sizes) > kLongestTail;
    if (has_defaults) add_marks(recipe, is_long);
    if (recipe.marks.empty() && is_plain_fill) note('f', fill.pattern, is_long);
    const bool is_spread_out = fill.pattern == Pattern::rising || fill.pattern == Pattern::wide;
    if (is_spread_out && op_.is_elementwise() && recipe.sizes[op_.batch] >= kRampLength)
      note('v', recipe.operand, fill.pattern, static_cast<int64_t>(fill.scale));
    if (!is_plain_fill && fill.scale > 0) {
      // Finely near 1, where functions change their method.
      const int exponent = std::ilogb(fill.offset == 0 ? fill.scale : fill.offset);
      const int step = std::bit_width(static_cast<unsigned>(exponent * exponent));
      note('g', recipe.operand, exponent < 0 ? -step : step, fill.offset != 0);
      // Another mode may be the only one that subtracts a mean.
      if (fill.offset != 0 && recipe.operand == lead_) note('G', step, recipe.setting != 0);
    }
    note('i', recipe.spread, recipe.stray);
    note('o', recipe.option);
    note('b', recipe.scalar);
    for (int64_t setting = recipe.setting; const int operand : switches_) {
      const int64_t values = std::ssize(op_.operand(operand).values);
      note('w', operand, setting % values);
      setting /= values;
    }
  }

  // Such a case may be refused or unsupported, so it stands for no other class.
  void add_destination(const Recipe& recipe) {
    const int64_t longest = std::ranges::max(recipe.sizes);
    note('d', recipe.out.input, recipe.layout.kind, longest > 2);
    note('D', recipe.out.input, length_class(longest), recipe.setting != 0);
  }

  void add_form(const Recipe& recipe, const Case& c) {
    if (!recipe.marks.empty() || c.out.is_given || !space_.admits(c)) return;
    for (size_t i = 0; i < op_.inputs.size(); ++i) {
      const bool broadcast = c.operands[i].size() < op_.inputs[i].shape(recipe.sizes).elements();
      note('r', i, c.operands[i].shape().rank());
      note('c', i, broadcast);
    }
    for (size_t i = 0; i < c.layouts.size(); ++i) {
      const Layout layout = c.layouts[i];
      note('y', i, layout.kind, layout.is_simple());
      note('Y', i, layout.ordered_axes > 0, layout.unit_stride >= 0);
    }
    for (size_t i = op_.inputs.size(); i < c.operands.size(); ++i) {
      const Operand& attribute = op_.operand(i);
      const bool is_listed = attribute.role == Role::axis ||
                             (attribute.role != Role::value && attribute.values.size() > 1);
      if (is_listed && c.operands[i].size() > 0) note('a', i, c.operands[i].bits(0));
    }
  }

  const Space& space_;
  const Op& op_;
  std::vector<int> switches_;
  int lead_, main_dim_;
  std::unordered_set<uint64_t> seen_;
  int varied_made_ = 0;
  double elements_made_ = 0;
};

}  // namespace

uint64_t put_first_pass_first(const Space& space, std::vector<Recipe>& recipes) {
  Classes classes(space);
  std::vector<Recipe> first, rest;
  rest.reserve(recipes.size());
  for (Recipe& recipe : recipes) (classes.add(recipe) ? first : rest).push_back(std::move(recipe));
  const uint64_t count = first.size();
  recipes = std::move(first);
  std::ranges::move(rest, std::back_inserter(recipes));
  return count;
}

}  // namespace kerf
