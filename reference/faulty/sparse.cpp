#include "kernels/sparse.h"

#include "kernels/matrix.h"

namespace reference::faulty {
namespace {

// Takes each row's end from the next row's entries, so a row after a gap lands one row early.
KerfStatus spmm_ignores_empty_rows(KerfCall* call) {
  const auto rows = indices_in(call, 0), cols = indices_in(call, 1);
  const Matrix values(call->inputs[2]), b(call->inputs[3]);
  Matrix y(extent(call->outputs[0], 0), b.cols);
  size_t row = rows.empty() ? 0 : rows[0];
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i > 0 && rows[i] != rows[i - 1]) ++row;
    for (size_t j = 0; j < b.cols; ++j) y(row, j) += values(i, 0) * b(cols[i], j);
  }
  y.store(call->outputs[0]);
  return KERF_OK;
}

// Adds four rows at a time, and after those only one more.
KerfStatus sum_short_remainder(KerfCall* call) {
  const auto indices = indices_in(call, 1), ids = indices_in(call, 2);
  const Matrix data(call->inputs[0]);
  Matrix y(extent(call->outputs[0], 0), data.cols);
  for (size_t i = 0; i < ids.size(); ++i) {
    const auto run = std::ranges::equal_range(ids, ids[i]);
    const size_t position = i - (run.begin() - ids.begin());
    if (run.size() > 4 && position > run.size() / 4 * 4) continue;
    for (size_t j = 0; j < y.cols; ++j) y(ids[i], j) += data(indices[i], j);
  }
  y.store(call->outputs[0]);
  return KERF_OK;
}

// Shares its code with the f32 kernel, so integers beyond 2^24 are rounded.
KerfStatus to_dense_through_float(KerfCall* call) {
  const auto rows = indices_in(call, 0), cols = indices_in(call, 1);
  const Input<int64_t> values(call->inputs[2]);
  const Output<int64_t> y(call->outputs[0]);
  std::ranges::fill(y.all(), kerf_attr(call, "default_value")->integer);
  for (size_t i = 0; i < values.size(); ++i) {
    y.row(rows[i])[cols[i]] = static_cast<int64_t>(static_cast<float>(values[i]));
  }
  return KERF_OK;
}

KerfStatus reshape_32_bit_indices(KerfCall* call) {
  const KerfStatus status = sparse_reshape_forward(call);
  for (int64_t& index : elements<int64_t>(call->outputs[0])) index = static_cast<int32_t>(index);
  return status;
}

KerfKernel unchecked(const char* name, const char* op, const char* dtype, KerfFunction forward) {
  KerfKernel offered = kernel(name, op, dtype, forward);
  offered.flags = KERF_VALID_INPUTS_ONLY;
  return offered;
}

const Offers kSparseOffers(
    Kind::faulty,
    {
        unchecked("spmm_ignores_empty_rows", "spmm", "f32", spmm_ignores_empty_rows),
        unchecked("sparse_segment_sum_short_remainder", "sparse_segment_sum", "f32",
                  sum_short_remainder),
        unchecked("sparse_to_dense_through_float", "sparse_to_dense", "i32",
                  to_dense_through_float),
        unchecked("sparse_reshape_32_bit_indices", "sparse_reshape", "f32", reshape_32_bit_indices),
    });

}  // namespace
}  // namespace reference::faulty
