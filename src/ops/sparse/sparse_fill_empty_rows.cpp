#include "ops/op.h"

namespace kerf::filling {
namespace {

enum : uint8_t { kIndices, kValues, kDenseShape, kDefaultValue };
enum : uint8_t { kOutputIndices, kOutputValues, kEmptyRows, kReverseIndexMap };

Validity entries_validity(const Case& c, const Choices& /*choices*/) {
  const Tensor& indices = c.operands[kIndices];
  const Tensor& dense_shape = c.operands[kDenseShape];
  const int64_t rank = dense_shape.size();
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (dense_shape.integer(axis) < 0) {
      return {Demand::nothing, "negative-extent", "dense_shape has a negative size"};
    }
  }
  Validity validity;
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.integer(i);
    const bool inside = index >= 0 && index < dense_shape.integer(i % rank);
    if (i % rank == 0 && !inside) {
      return {Demand::refuse, "index-out-of-range",
              "an entry in a row that dense_shape does not have must be refused"};
    }
    if (!inside) {
      validity = {Demand::nothing, "column-out-of-range", "an entry lies outside dense_shape"};
    } else if (i % rank == 0 && i > 0 && index < indices.integer(i - rank) &&
               validity.demand == Demand::compute) {
      validity = {Demand::optional, "unsorted",
                  "entries out of row order are sorted by row and keep their order within it, or "
                  "are refused"};
    }
  }
  return validity;
}

template <class R>
void fill(Evaluation<R>& e) {
  const BoundTensor<R>& indices = e.in[kIndices];
  const int64_t rows = e.in[kDenseShape].integer(0);
  const int64_t rank = indices.cols();
  std::vector<std::vector<int64_t>> entries(rows);
  for (int64_t i = 0; i < indices.rows(); ++i) entries[indices.integer(i * rank)].push_back(i);

  int64_t count = 0;
  for (const auto& row : entries) count += std::max<int64_t>(static_cast<int64_t>(row.size()), 1);
  e.out[kOutputIndices].resize({count, rank});
  e.out[kOutputValues].resize({count});
  e.out[kEmptyRows].resize({rows});

  int64_t next = 0;
  for (int64_t row = 0; row < rows; ++row) {
    if (entries[row].empty()) {
      e.out[kEmptyRows].set_integer(row, 1);
      e.out[kOutputIndices].set_integer(next * rank, row);
      e.out[kOutputValues][next++] = e.in[kDefaultValue][0];
    }
    for (const int64_t entry : entries[row]) {
      for (int64_t axis = 0; axis < rank; ++axis) {
        e.out[kOutputIndices].at(next, axis) = indices.at(entry, axis);
      }
      e.out[kReverseIndexMap].set_integer(entry, next);
      e.out[kOutputValues][next++] = e.in[kValues][entry];
    }
  }
}

const Registration kSparseFillEmptyRows(
    {
        .name = "sparse_fill_empty_rows",
        .aliases = {"SparseFillEmptyRows"},
        .summary =
            "the entries by row, with [row, 0, ...] = default_value added for each empty row",
        .dtypes = numeric_dtypes(),
        .inputs = {{"indices", {"n", "rank"}, Role::coordinates, "dense_shape"},
                   {"values", {"n"}},
                   {"dense_shape", {"rank"}, Role::extents},
                   {"default_value", {}}},
        .outputs = {{"output_indices", {"filled", "rank"}, DType::i64},
                    {"output_values", {"filled"}},
                    {"empty_rows", {"dense_rows"}, DType::boolean},
                    {"reverse_index_map", {"n"}, DType::i64}},
        .dims = {{"rank", 1, 3}},
        .selects = true,
        .validity = entries_validity,
    },
    []<class R>(Evaluation<R>& e) { fill(e); });

}  // namespace
}  // namespace kerf::filling
