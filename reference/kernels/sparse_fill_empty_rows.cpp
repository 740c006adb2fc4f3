#include "kernels/sparse_fill_empty_rows.h"

#include <algorithm>
#include <initializer_list>

#include "kernels/calls.h"

namespace reference {
namespace {

enum FillEmptyRowsInput : uint8_t { kIndices, kValues, kDenseShape, kDefaultValue };

constexpr DLDataType kInt64 = {kDLInt, 64, 1};
constexpr DLDataType kBool = {KERF_DL_BOOL, 8, 1};

bool allocate(KerfCall* call, FillEmptyRowsOutput output, DLDataType dtype,
              std::initializer_list<int64_t> shape) {
  const auto ndim = static_cast<int32_t>(shape.size());
  return call->allocate(call, output, dtype, ndim, shape.begin()) != nullptr || *shape.begin() == 0;
}

// Values are only moved, so their size is all that matters.
void copy_value(const DLTensor& from, size_t source, const DLTensor& to, size_t destination) {
  const size_t bytes = from.dtype.bits / 8;
  std::copy_n(static_cast<const std::byte*>(from.data) + (source * bytes), bytes,
              static_cast<std::byte*>(to.data) + (destination * bytes));
}

// A counting sort by row, which is stable.
void place_entries(const KerfCall* call, const std::vector<size_t>& counts) {
  const Input<int64_t> indices(call->inputs[kIndices]);
  const Output<int64_t> output_indices(call->outputs[kOutputIndices]);
  const DLTensor& output_values = call->outputs[kOutputValues];
  const auto empty_rows = elements<uint8_t>(call->outputs[kEmptyRows]);
  const auto reverse_index_map = elements<int64_t>(call->outputs[kReverseIndexMap]);

  std::vector<size_t> next_slot(counts.size());
  size_t start = 0;
  for (size_t row = 0; row < counts.size(); ++row) {
    next_slot[row] = start;
    empty_rows[row] = counts[row] == 0 ? 1 : 0;
    if (counts[row] == 0) {
      std::fill_n(output_indices.row(start).begin(), indices.cols(), 0);
      output_indices.row(start)[0] = static_cast<int64_t>(row);
      copy_value(call->inputs[kDefaultValue], 0, output_values, start);
    }
    start += std::max<size_t>(counts[row], 1);
  }

  for (size_t i = 0; i < indices.rows(); ++i) {
    const auto index = indices.row(i);
    const size_t slot = next_slot[static_cast<size_t>(index[0])]++;
    std::copy(index.begin(), index.end(), output_indices.row(slot).begin());
    copy_value(call->inputs[kValues], i, output_values, slot);
    reverse_index_map[i] = static_cast<int64_t>(slot);
  }
}

}  // namespace

KerfStatus sparse_fill_empty_rows_forward(KerfCall* call) {
  const Input<int64_t> indices(call->inputs[kIndices]);
  const int64_t entries = call->inputs[kIndices].shape[0];
  const int64_t rank = call->inputs[kIndices].shape[1];
  const int64_t dense_rows = elements<const int64_t>(call->inputs[kDenseShape])[0];
  if (dense_rows < 0) return refuse(call, "the number of dense rows is negative");
  for (size_t i = 0; i < indices.rows(); ++i) {
    const int64_t row = indices.row(i)[0];
    if (row < 0 || row >= dense_rows) return refuse(call, "a row index is out of range");
  }

  // This comes first so that an absurd dense shape is turned down before anything is sized by it.
  if (!allocate(call, kEmptyRows, kBool, {dense_rows})) return refuse(call, "out of memory");
  std::vector<size_t> counts(static_cast<size_t>(dense_rows));
  for (size_t i = 0; i < indices.rows(); ++i) ++counts[static_cast<size_t>(indices.row(i)[0])];

  const int64_t filled = entries + std::count(counts.begin(), counts.end(), size_t{0});
  if (!allocate(call, kOutputIndices, kInt64, {filled, rank}) ||
      !allocate(call, kOutputValues, call->inputs[kValues].dtype, {filled}) ||
      !allocate(call, kReverseIndexMap, kInt64, {entries})) {
    return refuse(call, "out of memory");
  }
  place_entries(call, counts);
  return KERF_OK;
}

const Offers kSparseFillEmptyRowsOffers(Kind::correct, {
                                                           offer("sparse_fill_empty_rows", nullptr,
                                                                 kFloatsAndIntegers,
                                                                 sparse_fill_empty_rows_forward),
                                                       });

}  // namespace reference
