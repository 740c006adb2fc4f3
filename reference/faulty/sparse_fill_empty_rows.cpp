#include "kernels/sparse_fill_empty_rows.h"

#include <algorithm>

#include "kernels/calls.h"

namespace reference::faulty {
namespace {

// Fills the right buffer, then declares the output indices with the input's number of entries.
KerfStatus short_shape(KerfCall* call) {
  const KerfStatus status = sparse_fill_empty_rows_forward(call);
  if (status == KERF_OK) call->outputs[kOutputIndices].shape[0] = call->inputs[0].shape[0];
  return status;
}

// Returns the reverse index map in the engine's default integer type, not that of the indices.
KerfStatus int32_map(KerfCall* call) {
  const KerfStatus status = sparse_fill_empty_rows_forward(call);
  if (status != KERF_OK) return status;
  const auto map = elements<const int64_t>(call->outputs[kReverseIndexMap]);
  const std::vector<int32_t> narrowed(map.begin(), map.end());
  const auto entries = static_cast<int64_t>(narrowed.size());
  void* buffer = call->allocate(call, kReverseIndexMap, {kDLInt, 32, 1}, 1, &entries);
  if (buffer != nullptr) std::copy(narrowed.begin(), narrowed.end(), static_cast<int32_t*>(buffer));
  return KERF_OK;
}

const Offers kSparseFillEmptyRowsOffers(
    Kind::faulty,
    {
        kernel("sparse_fill_empty_rows_short_shape", "sparse_fill_empty_rows", "f32", short_shape),
        kernel("sparse_fill_empty_rows_int32_map", "sparse_fill_empty_rows", "f32", int32_map),
    });

}  // namespace
}  // namespace reference::faulty
