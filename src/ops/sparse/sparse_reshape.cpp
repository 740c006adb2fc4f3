#include <optional>

#include "ops/op.h"
#include "ops/sparse/entries.h"

namespace kerf::reshaping {
namespace {

enum : uint8_t { kIndices, kValues, kDenseShape, kNewShape };
enum : uint8_t { kOutputIndices, kOutputValues, kOutputShape };

constexpr int64_t kInferred = -1;
using Extents = std::vector<int64_t>;

// From a Tensor or a BoundTensor.
template <class Integers>
Extents extents_in(const Integers& tensor) {
  Extents extents(tensor.size());
  for (int64_t axis = 0; axis < tensor.size(); ++axis) extents[axis] = tensor.integer(axis);
  return extents;
}

// Of those that are not inferred. None if the positive ones overflow.
std::optional<int64_t> product_of(const Extents& extents) {
  int64_t product = 1;
  for (const int64_t extent : extents) {
    if (extent > 0 && __builtin_mul_overflow(product, extent, &product)) return std::nullopt;
  }
  return std::count(extents.begin(), extents.end(), 0) > 0 ? 0 : product;
}

Validity reshape_validity(const Case& c, const Choices& /*choices*/) {
  const Extents from = extents_in(c.operands[kDenseShape]), to = extents_in(c.operands[kNewShape]);
  const std::optional<int64_t> total = product_of(from), given = product_of(to);
  if (std::ranges::min(from) < 0 || !total || !given) {
    return {Demand::nothing, "impossible-shape", "a size is negative, or the sizes overflow"};
  }
  const Tensor& indices = c.operands[kIndices];
  for (int64_t i = 0; i < indices.size(); ++i) {
    if (indices.integer(i) < 0 || indices.integer(i) >= from[i % std::ssize(from)]) {
      return {Demand::nothing, "index-out-of-range", "an entry lies outside dense_shape"};
    }
  }
  const int64_t inferred = std::count(to.begin(), to.end(), kInferred);
  if (inferred == 1 && *given == 0) {
    return {Demand::nothing, "ambiguous-shape", "beside a size of 0, no size can be inferred"};
  }
  const bool fits = inferred == 0 ? *total == *given : inferred == 1 && *total % *given == 0;
  if (fits && std::ranges::min(to) >= kInferred) return {};
  return {Demand::refuse, "shape-mismatch",
          "a new_shape that does not have dense_shape's number of elements must be refused"};
}

// Deals the prime factors of dense_shape out to the new axes.
void choose_new_shape(Case& c) {
  const Extents from = extents_in(c.operands[kDenseShape]);
  if (!product_of(from)) return;
  Tensor& new_shape = c.operands[kNewShape];
  uint64_t digest = digest_of(c);
  Extents to(new_shape.size(), 1);
  const auto any_axis = [&]() -> int64_t& { return to[draw_below(digest, std::ssize(to))]; };
  for (int64_t extent : from) {
    for (int64_t factor = 2; factor < 16 && extent > 0; ++factor) {
      for (; extent % factor == 0; extent /= factor) any_axis() *= factor;
    }
    any_axis() *= extent;
  }
  if (draw_below(digest, 2) == 0) any_axis() = kInferred;
  for (int64_t axis = 0; axis < new_shape.size(); ++axis) new_shape.set_integer(axis, to[axis]);
}

template <class R>
void reshape(Evaluation<R>& e) {
  const Extents from = extents_in(e.in[kDenseShape]);
  Extents to = extents_in(e.in[kNewShape]);
  const int64_t given = std::max<int64_t>(product_of(to).value_or(1), 1);
  std::replace(to.begin(), to.end(), kInferred, product_of(from).value_or(0) / given);
  const int64_t rank = std::ssize(from), new_rank = std::ssize(to);
  for (int64_t axis = 0; axis < new_rank; ++axis) e.out[kOutputShape].set_integer(axis, to[axis]);
  for (int64_t entry = 0; entry < e.in[kValues].size(); ++entry) {
    int64_t place = 0;
    for (int64_t axis = 0; axis < rank; ++axis) {
      place = place * from[axis] + e.in[kIndices].integer(entry * rank + axis);
    }
    for (int64_t axis = new_rank; axis-- > 0; place /= to[axis]) {
      e.out[kOutputIndices].set_integer(entry * new_rank + axis, place % to[axis]);
    }
  }
  e.out[kOutputValues].values = e.in[kValues].values;
}

const Registration kSparseReshape(
    {
        .name = "sparse_reshape",
        .aliases = {"SparseReshape"},
        .summary =
            "each entry keeps its value and its row-major place; one size of new_shape may be "
            "-1, and is inferred",
        .dtypes = numeric_dtypes(),
        .inputs = {{"indices", {"n", "rank"}, Role::coordinates, "dense_shape"},
                   {"values", {"n"}},
                   {"dense_shape", {"rank"}, Role::extents},
                   {"new_shape", {"new_rank"}, Role::extents}},
        .outputs = {{"output_indices", {"n", "new_rank"}, DType::i64},
                    {"output_values", {"n"}},
                    {"output_shape", {"new_rank"}, DType::i64}},
        .dims = {{"n"}, {"rank", 1, 3}, {"new_rank", 1, 4}},
        .selects = true,
        .notes = {{0, "sizes and row-major places may need all 64 bits"}},
        .validity = reshape_validity,
        .conform = choose_new_shape,
    },
    []<class R>(Evaluation<R>& e) { reshape(e); },
    []<class R>(Evaluation<R>& e) {
      e.in_grad[kValues].values = e.out_grad[kOutputValues].values;
    });

}  // namespace
}  // namespace kerf::reshaping
