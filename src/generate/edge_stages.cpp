#include "generate/edge_stages.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "generate/edge_values.h"
#include "generate/thinning.h"
#include "generate/variation.h"
#include "signature/structure.h"

namespace kerf {
namespace {

constexpr int64_t kSomeSamples = 2048, kManySamples = 1 << 16, kMostSamples = 1 << 18;

bool has_size_attributes(const Op& op) {
  return std::any_of(op.dims.begin(), op.dims.end(),
                     [](const Dim& dim) { return dim.values.size() > 1; });
}

class Stage {
 public:
  explicit Stage(const Space& space) : space_(space) {
    for (const int i : switches(space)) settings_ *= std::ssize(space.op.operand(i).values);
  }

  // `rank` says how unusual the recipe is among those of its size. Low ranks reach long lengths
  // before high ranks have finished with the short ones.
  void add(Recipe recipe, int64_t rank = 0) {
    const auto [solved, is_new] = constrained_.try_emplace({recipe.sizes, recipe.dim});
    if (is_new) solved->second = space_.constrained(recipe.sizes, recipe.dim);
    recipe.sizes = solved->second;
    // A pool has only the default strides and pads.
    if (!recipe.varied || !has_size_attributes(space_.op))
      recipe.sizes = space_.pooled(std::move(recipe.sizes));
    if (!space_.fits(recipe.sizes)) return;
    costs_.push_back((work(space_.op, recipe.sizes) + 4) * static_cast<double>(1 + rank));
    recipes_.push_back(std::move(recipe));
  }

  // Another mode is often another algorithm, which has to meet the same values as the default.
  void add_in_two_settings(Recipe recipe, int64_t rank = 0) {
    add(recipe, rank);
    if (settings_ < 2) return;
    recipe.setting = rng_.between(1, settings_ - 1);
    add(std::move(recipe), rank);
  }

  std::vector<Recipe> cheapest_first() {
    std::vector<size_t> order(recipes_.size());
    std::iota(order.begin(), order.end(), size_t{0});
    std::sort(order.begin(), order.end(), [this](size_t a, size_t b) {
      return std::pair(costs_[a], a) < std::pair(costs_[b], b);
    });
    std::vector<Recipe> sorted;
    sorted.reserve(order.size());
    for (const size_t i : order) sorted.push_back(std::move(recipes_[i]));
    return sorted;
  }

 private:
  const Space& space_;
  int64_t settings_ = 1;
  Rng rng_{0};
  // Hundreds of recipes ask for the same sizes, and solving for them is slow.
  std::map<std::pair<Sizes, int>, Sizes> constrained_;
  std::vector<Recipe> recipes_;
  std::vector<double> costs_;
};

const Tensor& core_of(const Space& space, int operand) {
  return space.core(space.dtype_of(operand));
}
const Tensor& edges_of(const Space& space, int operand) {
  return space.edges(space.dtype_of(operand));
}

// An op with more than this cannot have all of them long at once.
constexpr size_t kFewLengths = 4;

// One dimension of the given length, and the others of size `rest`.
Recipe along(const Space& space, int dim, int64_t length, int64_t rest = 1) {
  Recipe recipe{space.uniform_sizes(rest), dim};
  // Most such recipes are about other dimensions, and a contraction of one term would hide them.
  if (length_dims(space.op).size() > kFewLengths) {
    recipe.sizes[main_dim(space.op, space.value_operands().front())] = 3;
  }
  recipe.sizes[dim] = length;
  return recipe;
}

// Every dimension at every edge length, with every pattern.
void add_lengths(const Space& space, Stage& stage) {
  const Op& op = space.op;
  const int first = space.value_operands().front();
  for (const int dim : length_dims(op)) {
    const int patterns = dim == main_dim(op, first) ? kNumPatterns : 3;
    for (const int64_t length : edge_lengths()) {
      if (length > std::min(op.dims[dim].max, op.dims[dim].longest)) break;
      for (int pattern = 0; pattern < patterns; ++pattern) {
        for (const int64_t rest : {1, 3}) {
          if (rest > 1 && (op.dims.size() == 1 || (length > 65 && pattern > 1))) continue;
          Recipe recipe = along(space, dim, length, rest);
          recipe.operand = first;
          recipe.fill.pattern = static_cast<Pattern>(pattern);
          stage.add(std::move(recipe), int64_t{pattern} * pattern);
        }
      }
    }
  }
}

// The lengths that the digits of `combination` pick from `group`, the last dimension's first.
Sizes combined_sizes(const Space& space, const std::vector<int64_t>& group, size_t combination) {
  Sizes sizes = space.uniform_sizes(0);
  const std::vector<int> lengths = length_dims(space.op);
  for (size_t i = lengths.size(); i-- > 0; combination /= group.size()) {
    sizes[lengths[i]] = group[combination % group.size()];
  }
  return sizes;
}

// For an op with too many dimensions for that: up to three lengths from `group`, the others short.
Sizes sampled_sizes(const Space& space, const std::vector<int64_t>& group, Rng& rng) {
  Sizes sizes = space.uniform_sizes(1);
  const std::vector<int> lengths = length_dims(space.op);
  for (const int dim : lengths) sizes[dim] = rng.between(1, 3);
  for (int count = 0; count < 3; ++count) {
    const int dim = rng.pick(lengths);
    sizes[dim] = rng.pick(group);
  }
  draw_size_attributes(space.op, sizes, rng);
  return sizes;
}

// Where there is no room for all to be past a tile's edge, each two of them still are.
void add_long_pairs(const Space& space, Stage& stage) {
  const std::vector<int> lengths = length_dims(space.op);
  if (!space.pool.empty() || space.fits(space.constrained(space.uniform_sizes(33)))) return;
  for (size_t a = 0; a < lengths.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      for (const int64_t length : {33, 65}) {
        Recipe recipe{space.uniform_sizes(2)};
        recipe.sizes[lengths[a]] = recipe.sizes[lengths[b]] = length;
        stage.add(std::move(recipe));
      }
    }
  }
}

// Several dimensions at once: empty together, or all across a tile's edge.
void add_shapes(const Space& space, Stage& stage) {
  const size_t lengths = length_dims(space.op).size();
  if (lengths == 1) return;
  if (lengths > 2) add_long_pairs(space, stage);
  const std::vector<std::vector<int64_t>> groups = {{0, 1, 2}, {4, 5, 7}, {8, 9, 17}, {16, 33, 65}};
  Rng rng(0);
  for (const std::vector<int64_t>& group : groups) {
    const auto combinations =
        static_cast<size_t>(std::pow(group.size(), std::min(lengths, kFewLengths)));
    for (size_t combination = 0; combination < combinations; ++combination) {
      Recipe recipe{lengths > kFewLengths ? sampled_sizes(space, group, rng)
                                          : combined_sizes(space, group, combination)};
      stage.add(recipe);
      recipe.fill.pattern = Pattern::small_integers;
      stage.add(recipe, 1);
    }
  }
}

void add_value(const Space& space, Stage& stage, int operand, int64_t value) {
  const bool scalar = space.op.operand(operand).axes.empty();
  const bool core = value < core_of(space, operand).size();
  for (const int64_t length : {1, 2, 3, 9, 16, 35}) {
    const int places = length == 1 || scalar ? 1 : core ? kNumPlaces : 4;
    for (int place = 0; place < places; ++place) {
      Recipe recipe = along(space, main_dim(space.op, operand), length, length == 3 ? 2 : 1);
      recipe.operand = operand;
      recipe.marks = {{operand, edges_of(space, operand).bits(value), static_cast<Place>(place)}};
      stage.add_in_two_settings(std::move(recipe), core ? 0 : 3);
    }
  }
}

// Every edge value at every place, in a scalar tail and in a vector body.
void add_values(const Space& space, Stage& stage) {
  for (const int operand : space.value_operands()) {
    for (int64_t value = 0; value < edges_of(space, operand).size(); ++value)
      add_value(space, stage, operand, value);
  }
}

// The core values over whole blocks of long rows, where tiled and online algorithms start afresh.
void add_blocks(const Space& space, Stage& stage) {
  const int operand = space.value_operands().front();
  if (space.op.operand(operand).axes.empty()) return;
  const Tensor& core = core_of(space, operand);
  for (int64_t value = 0; value < core.size(); ++value) {
    for (const int64_t length : {5, 17, 33, 65, 129, 257, 513, 1025, 2049, 4097}) {
      for (const Place place : {Place::head, Place::tail, Place::all, Place::first}) {
        Recipe recipe = along(space, main_dim(space.op, operand), length);
        recipe.marks = {{operand, core.bits(value), place}};
        stage.add_in_two_settings(std::move(recipe), value + (place == Place::head ? 0 : 4));
      }
    }
  }
}

// Masks that leave out whole blocks of long rows, or all but one element.
void add_masks(const Space& space, Stage& stage) {
  for (int mask = 0; mask < static_cast<int>(space.op.inputs.size()); ++mask) {
    const Operand& operand = space.op.inputs[mask];
    if (operand.role != Role::mask || operand.axes.empty()) continue;
    for (const int64_t length : {2, 5, 17, 33, 65, 129, 257, 513, 1025, 2049, 4097}) {
      for (int place = 0; place < kNumPlaces; ++place) {
        Recipe recipe = along(space, operand.axes.back(), length);
        recipe.marks = {{mask, 1, Place::all}, {mask, 0, static_cast<Place>(place)}};
        stage.add(std::move(recipe));
      }
    }
  }
}

void add_pair(const Space& space, Stage& stage, int a, uint64_t a_bits, int b, uint64_t b_bits) {
  for (const int64_t length : {a == b ? 2 : 1, 17}) {
    Recipe recipe = along(space, main_dim(space.op, a), length);
    recipe.marks = {{a, a_bits, Place::first}, {b, b_bits, a == b ? Place::last : Place::first}};
    stage.add_in_two_settings(std::move(recipe));
  }
}

// Two core values that meet, and each edge value beside its successor.
void add_pairs(const Space& space, Stage& stage) {
  for (const int a : space.value_operands()) {
    for (const int b : space.value_operands()) {
      if (b < a || (a == b && space.op.operand(a).axes.empty())) continue;
      const Tensor &of_a = core_of(space, a), &of_b = core_of(space, b),
                   &edges = edges_of(space, a);
      for (int64_t i = 0; i < of_a.size(); ++i) {
        for (int64_t j = 0; j < of_b.size(); ++j)
          add_pair(space, stage, a, of_a.bits(i), b, of_b.bits(j));
      }
      for (int64_t i = 0; i < edges.size() && of_a.dtype() == of_b.dtype(); ++i)
        add_pair(space, stage, a, edges.bits(i), b, edges.bits(i) + 1);
    }
  }
}

// Kernels have shortcuts for an input that is one number: x / c as x · (1 / c), pow(x, 0.5) as a
// square root. So each edge value is broadcast against each core value.
void add_scalars(const Space& space, Stage& stage) {
  const Op& op = space.op;
  if (!space.any_rank || !op.broadcasts || op.dims.size() != 1) return;
  const Recycled<int> inputs = space.value_operands();
  for (size_t i = 0; i < inputs.size() && inputs.size() > 1; ++i) {
    const int scalar = inputs[i], other = inputs[i == 0 ? 1 : 0];
    for (int64_t value = 0; value < edges_of(space, scalar).size(); ++value) {
      for (int64_t core = 0; core < core_of(space, other).size(); ++core) {
        Recipe recipe = along(space, op.batch, 17);
        recipe.scalar = scalar;
        recipe.marks = {{scalar, edges_of(space, scalar).bits(value), Place::all},
                        {other, core_of(space, other).bits(core),
                         core % 2 == value % 2 ? Place::first : Place::last}};
        stage.add(std::move(recipe), i == 0 ? 1 : 0);
      }
    }
  }
}

// Rows of every magnitude, and rows whose offset dwarfs their spread.
void add_magnitudes_of(const Space& space, Stage& stage, int operand) {
  const DType dtype = space.dtype_of(operand);
  const FloatFormat& format = format_of(dtype);
  const bool floats = is_float(dtype);
  const int most = floats ? format.max_exponent : 8 * static_cast<int>(size_of(dtype)) - 2;
  std::vector<int> exponents = {most};
  if (floats) exponents.push_back(format.min_exponent() - 2);
  for (int exponent = 1; exponent < most; exponent += 1 + exponent / 8) {
    exponents.push_back(exponent);
    if (floats) exponents.push_back(-exponent);
  }
  for (const int exponent : exponents) {
    const double size = power_of_two(exponent);
    const double spread = std::max(1.0, floats ? 4 * format.ulp(size) : 0);
    std::vector<Fill> fills = {{Pattern::ordinary, size},
                               {Pattern::positive, size},
                               {Pattern::negative, size},
                               {Pattern::cancelling, size}};
    if (exponent > 0) {
      fills.insert(fills.end(), {{Pattern::ordinary, spread, size}, {Pattern::ties, 1, -size}});
    }
    for (const Fill& fill : fills) {
      for (const int64_t length : {4, 37}) {
        Recipe recipe = along(space, main_dim(space.op, operand), length);
        recipe.operand = operand;
        recipe.fill = fill;
        stage.add_in_two_settings(std::move(recipe), operand);
      }
    }
  }
}

void add_magnitudes(const Space& space, Stage& stage) {
  for (const int operand : space.value_operands()) add_magnitudes_of(space, stage, operand);
}

// A function that joins two methods badly is wrong in a narrow band, which one long call can cross.
void add_ramps(const Space& space, Stage& stage) {
  if (!space.op.is_elementwise() || !is_float(space.dtype)) return;
  for (const int operand : space.value_operands()) {
    if (space.op.operand(operand).axes.empty()) break;
    Recipe recipe = along(space, space.op.batch, kRampLength);
    recipe.operand = operand;
    for (const double scale : {1.0, 16.0, 256.0, -1.0, -16.0, -256.0}) {
      recipe.fill = {Pattern::rising, scale};
      stage.add(recipe);
    }
    recipe.fill = {Pattern::wide};
    stage.add(std::move(recipe));
  }
}

// The other stages leave most sizes at 1, where pages, groups and heads cannot be told apart.
void add_like_example(const Space& space, Stage& stage) {
  constexpr int kShortShapes = 24, kLongShapes = 6;
  const Op& op = space.op;
  Rng rng(0);
  for (int shape = 0; op.is_traced() && shape < kShortShapes + kLongShapes; ++shape) {
    Sizes sizes = space.uniform_sizes(2);
    for (const auto& [name, length] : op.production_sizes) {
      const int64_t near = length + (shape > kShortShapes ? rng.between(-1, 1) : 0);
      sizes[op.find_dim(name)] = shape < kShortShapes ? rng.between(2, 5) : near;
    }
    Recipe recipe{space.fitted(sizes), main_dim(op, space.value_operands().front())};
    recipe.operand = space.value_operands().front();
    recipe.spread = static_cast<Spread>(shape % kNumSpreads);
    recipe.is_thin = has_summed_inputs(op) && shape % 3 == 2;
    recipe.is_like_example = true;
    stage.add(std::move(recipe));
  }
}

// Every dimension at every edge length, with few terms in each sum and several sums.
void add_thin(const Space& space, Stage& stage) {
  if (!has_summed_inputs(space.op)) return;
  for (const int dim : length_dims(space.op)) {
    for (const int64_t length : edge_lengths()) {
      Recipe recipe = along(space, dim, length, 4);
      recipe.is_thin = true;
      if (length > 2) stage.add(std::move(recipe));
    }
  }
}

// Each way of spreading indices, and each stray index.
void add_indices(const Space& space, Stage& stage) {
  const Op& op = space.op;
  for (const int operand : index_operands(op)) {
    for (const int64_t entries : {0, 1, 2, 3, 9, 33, 257}) {
      for (const int64_t rest : {1, 2, 3, 9}) {
        const std::vector<int>& axes = op.inputs[operand].axes;
        Recipe recipe = along(space, axes.empty() ? 0 : axes[0], entries, rest);
        for (int spread = 0; spread < kNumSpreads; ++spread) {
          recipe.spread = static_cast<Spread>(spread);
          stage.add(recipe);
        }
        recipe.spread = Spread::covering;
        const auto strays = static_cast<int>(stray_indices(0).size());
        for (recipe.stray = 0; recipe.stray < strays && entries > 0; ++recipe.stray) {
          stage.add(recipe, 1);
        }
      }
    }
  }
}

// Those, and each option.
void add_structures(const Space& space, Stage& stage) {
  add_indices(space, stage);
  for (const Operand& attribute : space.op.attributes) {
    if (attribute.role == Role::size) continue;
    for (int option = 1; option < static_cast<int>(attribute.values.size()); ++option) {
      for (const double scale : {1.0, 0x1p-8, 0x1p-20}) {
        stage.add({.sizes = space.fitted(space.uniform_sizes(5)),
                   .fill = {.scale = scale},
                   .option = option});
      }
    }
  }
}

// Combinations of attributes, ranks, axes, broadcasts and layouts, of which there are too many to
// list.
void add_variations(const Space& space, Stage& stage) {
  const Op& op = space.op;
  const bool has_form = space.strided || (space.any_rank && op.any_rank);
  if (!has_form && op.attributes.size() <= (op.axis_operand < 0 ? 0U : 1U)) return;
  constexpr int64_t kLengths[] = {1, 2, 2, 3, 4, 5, 6, 9, 12, 17, 24, 36};
  constexpr Pattern kPatterns[] = {Pattern::ordinary, Pattern::small_integers, Pattern::negative};
  Rng rng(0);
  for (int64_t count = 0; count < 400; ++count) {
    Recipe recipe{.sizes = Sizes(op.dims.size()), .fill = {rng.pick(kPatterns)}, .varied = true};
    const int64_t choices = op.dims.size() > 3 ? 6 : std::ssize(kLengths);
    for (int64_t& size : recipe.sizes) size = rng.one_in(40) ? 0 : kLengths[rng.below(choices)];
    draw_size_attributes(op, recipe.sizes, rng);
    if (count % 2 == 1) {
      const int operand = rng.pick(space.value_operands());
      const Tensor& core = core_of(space, operand);
      recipe.marks = {
          {operand, core.bits(rng.below(core.size())), static_cast<Place>(rng.below(kNumPlaces))}};
    }
    stage.add(std::move(recipe));
  }
}

// Kernels take shortcuts for an axis of size 1, and may then forget the strides of the others.
void add_layouts(const Space& space, Stage& stage) {
  if (!space.strided || !space.pool.empty()) return;
  for (int kind = Layout::transposed; kind < Layout::expanded; ++kind) {
    Recipe recipe{.sizes = space.uniform_sizes(3), .layout = static_cast<Layout::Kind>(kind)};
    stage.add(recipe);
    for (const int dim : length_dims(space.op)) {
      Recipe narrow = recipe;
      narrow.dim = dim;
      if (!space.op.is_elementwise()) narrow.sizes[dim] = 1;
      stage.add(std::move(narrow));
    }
  }
}

// With all lengths equal, an input is likeliest to have the shape of the result.
void add_destination(const Space& space, Stage& stage, Destination out) {
  const bool is_shared = out.input >= 0;
  for (const int64_t length : {2, 3, 5, 9, 17, 35}) {
    Recipe recipe{.sizes = space.pooled(space.fitted(space.uniform_sizes(length))), .out = out};
    if (is_shared &&
        !can_hold_result(space.op, blank_case(space.op, space.dtype, recipe.sizes), out.input))
      continue;
    for (int kind = 0; kind < (space.strided ? Layout::expanded : 1); ++kind) {
      recipe.layout = static_cast<Layout::Kind>(kind);
      stage.add_in_two_settings(recipe, kind);
    }
  }
}

// The results in tensors of the caller's, and over each input.
void add_destinations(const Space& space, Stage& stage) {
  if (space.takes_out) add_destination(space, stage, {.is_given = true});
  for (int input = 0; space.aliasing && input < std::ssize(space.op.inputs); ++input)
    add_destination(space, stage, Destination::in_input(input));
}

// Rows far longer than any tile, whose sums are exact, so that one dropped term shows.
void add_long_sums(const Space& space, Stage& stage) {
  const int dim = main_dim(space.op, space.value_operands().front());
  for (const int64_t length : {8192, 32769, 65537, 100000, 131073}) {
    for (const Pattern pattern :
         {Pattern::small_integers, Pattern::alternating, Pattern::spike_last}) {
      Recipe recipe = along(space, dim, length);
      recipe.operand = space.value_operands().front();
      recipe.fill.pattern = pattern;
      if (space.op.long_sums) stage.add(std::move(recipe));
    }
  }
}

// Enough samples to show a wrong distribution: a subtle one for plain parameters, and a gross one
// for parameters of any size.
void add_long_samples(const Space& space, Stage& stage) {
  const Op& op = space.op;
  if (op.distribution == nullptr) return;
  const int count = op.outputs[0].axes.back();
  const auto add = [&](int64_t samples, int operand, const Fill& fill, int64_t rest = 3) {
    Recipe recipe = along(space, count, std::min(samples, space.max_elements), rest);
    if (op.batch >= 0) recipe.sizes[op.batch] = samples < kManySamples ? 2 : 1;
    recipe.operand = operand;
    recipe.fill = fill;
    stage.add(std::move(recipe));
  };
  // No value operand has this number, so attributes keep their defaults.
  add(kMostSamples, static_cast<int>(op.num_operands()), {}, 5);
  for (const int operand : space.value_operands()) {
    add(kManySamples, operand, {Pattern::positive}, 17);
    for (const double offset : {0.0, 3.0, -3.0, 6.0, -6.0, 12.0, -12.0, 100.0, -100.0})
      add(kSomeSamples, operand, {Pattern::ordinary, 1, offset});
    for (const double scale : {0x1p-10, 0x1p-4, 0x1p4, 0x1p10})
      add(kSomeSamples, operand, {Pattern::positive, scale});
  }
  // Samplers choose their method by how their parameters relate, so all are also drawn together.
  for (int draw = 0; draw < 24; ++draw) add(kDefaultMaxElements, -1, {Pattern::ordinary});
  // A remainder of random bits is most biased for a width of 2/5 of their span.
  for (const int bits : {8, 15, 16, 24, 31, 32, 53, 63, 64}) {
    const double width = 0.4 * power_of_two(bits);
    if (is_float(space.dtype) || width > static_cast<double>(highest_integer(space.dtype))) break;
    add(kDefaultMaxElements, space.value_operands().back(), {Pattern::constant, 0, width});
  }
}

}  // namespace

std::vector<int> switches(const Space& space) {
  std::vector<int> found;
  for (size_t i = space.op.inputs.size(); i < space.op.num_operands(); ++i) {
    const Role role = space.op.operand(i).role;
    // Where each value may cost a compilation, the modes are enough.
    const bool listed = role == Role::mode || (role == Role::option && space.pool.empty());
    if (listed && !space.pinned[i] && space.op.operand(i).axes.empty())
      found.push_back(static_cast<int>(i));
  }
  return found;
}

std::vector<std::vector<Recipe>> edge_stages(const Space& space) {
  std::vector<std::vector<Recipe>> stages;
  for (const auto add_recipes :
       {add_lengths, add_values, add_pairs, add_magnitudes, add_shapes, add_blocks, add_masks,
        add_structures, add_variations, add_scalars, add_long_sums, add_long_samples, add_thin,
        add_like_example, add_destinations, add_ramps, add_layouts}) {
    Stage stage(space);
    add_recipes(space, stage);
    stages.push_back(stage.cheapest_first());
  }
  return stages;
}

}  // namespace kerf
