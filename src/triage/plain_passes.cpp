#include "triage/plain_passes.h"

#include <algorithm>

#include "generate/assembly.h"
#include "generate/variation.h"
#include "signature/structure.h"

namespace kerf {
namespace {

using Values = PlainPass::Values;

constexpr int64_t kShort = 3;
constexpr int kEveryDim = -1;
// Each run replays these cases.
constexpr double kMostPlainWork = 100'000;

// Stored entries stand for these very numbers, so they must not follow the generators.
double plain_number(Values values, int operand, int64_t i) {
  const int64_t step = (i * 37 + operand * 11 + 5) % 61;
  const double size = (static_cast<double>(step) + 4.25) / 32;  // never a tie
  const double mixed = (step + i / 61) % 2 == 0 ? size : -size;
  switch (values) {
    case Values::positive:
      return size;
    case Values::negative:
      return -size;
    case Values::large:
      return mixed * 32;
    case Values::small:
      return mixed / 64;
    default:
      return mixed;
  }
}

PlainPass outline_of(const Space& space, Values values, int long_dim, int64_t length) {
  Sizes sizes = space.uniform_sizes(long_dim == kEveryDim ? length : kShort);
  if (long_dim != kEveryDim) sizes[long_dim] = length;
  sizes = long_dim == kEveryDim ? space.fitted(sizes) : space.constrained(sizes, long_dim);
  PlainPass outline{values};
  for (const int dim : length_dims(space.op))
    outline.sizes.push_back({space.op.dims[dim].name, sizes[dim]});
  return outline;
}

std::vector<int> dims_to_lengthen(const Space& space, Values values) {
  if (values > Values::mixed) return {main_dim(space.op, space.value_operands().front())};
  std::vector<int> dims = length_dims(space.op);
  if (dims.size() > 1) dims.push_back(kEveryDim);
  return dims;
}

}  // namespace

std::optional<Case> case_of(const Space& space, const PlainPass& outline, Pass pass) {
  const Op& op = space.op;
  Sizes sizes = space.uniform_sizes(kShort);
  for (const PlainPass::Size& size : outline.sizes) {
    const auto dim = std::ranges::find(op.dims, size.name, &Dim::name);
    if (dim == op.dims.end()) return std::nullopt;
    sizes[dim - op.dims.begin()] = std::min(size.length, kMaxElements);
  }
  sizes = space.constrained(sizes);
  if (!space.fits(sizes)) return std::nullopt;
  Case c = blank_case(op, space.dtype, sizes);
  for (int i = 0; i < std::ssize(op.inputs); ++i) {
    Tensor& x = c.operands[i];
    const Role role = op.inputs[i].role;
    const double scale = is_float(x.dtype()) ? 1 : 2;
    for (int64_t k = 0; k < x.size(); ++k) {
      if (role == Role::value) x.set_real(k, scale * plain_number(outline.values, i, k));
      if (role == Role::mask) x.set_integer(k, k % 3 == 1 ? 0 : 1);
    }
  }
  Rng rng(1);
  fill_indices(space, c, Spread::covering, rng);
  complete(space, c, false, rng);
  if (pass == Pass::backward) add_output_grads(op, c, rng);
  return space.admits(c) ? std::optional(std::move(c)) : std::nullopt;
}

std::vector<PlainPass> find_plain_passes(const Space& space, Pass pass,
                                         const std::function<bool(const Case&)>& passes) {
  const auto first_to_pass = [&](Values values, int dim, const std::vector<int64_t>& lengths) {
    for (const int64_t length : lengths) {
      const PlainPass outline = outline_of(space, values, dim, length);
      const std::optional<Case> c = case_of(space, outline, pass);
      if (c && work(space.op, sizes_of(space.op, *c)) <= kMostPlainWork && passes(*c))
        return std::optional(outline);
    }
    return std::optional<PlainPass>();
  };
  std::vector<PlainPass> found;
  for (size_t i = 0; i < PlainPass::kValueNames.size(); ++i) {
    const auto values = static_cast<Values>(i);
    // A long case that fails is dear, and is likely to if short ones do.
    if (!first_to_pass(values, kEveryDim, {5, 4})) continue;
    for (const int dim : dims_to_lengthen(space, values)) {
      const auto outline = dim == kEveryDim
                               ? first_to_pass(values, dim, {35, 32, 5, 4})
                               : first_to_pass(values, dim, {1031, 1024, 67, 64, 5, 4});
      if (outline) found.push_back(*outline);
    }
  }
  return found;
}

}  // namespace kerf
