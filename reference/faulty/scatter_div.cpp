#include <algorithm>

#include "kernels/indexing.h"

namespace reference::faulty {
namespace {

// Starts from y = x, then sets each addressed element to update(x, y, divisor) in turn.
template <class T>
KerfStatus divide_rows(KerfCall* call, auto update) {
  if (!all_below(indices_of(call), call->inputs[0].shape[0])) return refuse(call, kStrayIndex);
  const Input<T> x(call->inputs[0]);
  const auto indices = elements<const int64_t>(call->inputs[1]);
  const Input<T> updates(call->inputs[2]);
  const Output<T> y(call->outputs[0]);
  std::copy(x.all().begin(), x.all().end(), y.all().begin());
  for (size_t i = 0; i < indices.size(); ++i) {
    const auto row = static_cast<size_t>(indices[i]);
    for (size_t j = 0; j < y.cols(); ++j) {
      y.row(row)[j] = update(x.row(row)[j], y.row(row)[j], updates.row(i)[j]);
    }
  }
  return KERF_OK;
}

// Nothing checks the divisor, so a zero update raises SIGFPE.
KerfStatus scatter_div_zero_update(KerfCall* call) {
  return divide_rows<int64_t>(
      call, [](int64_t /*x*/, int64_t y, int64_t divisor) { return y / divisor; });
}

// Gathers, divides and scatters back, so only the last of an index's updates survives.
KerfStatus scatter_div_lost_duplicates(KerfCall* call) {
  return divide_rows<float>(call, [](float x, float /*y*/, float divisor) { return x / divisor; });
}

// The bounds check compares with >= against the last row instead of the row count.
KerfStatus scatter_div_rejects_last_row(KerfCall* call) {
  const int64_t last_row = call->inputs[0].shape[0] - 1;
  for (const int64_t index : elements<const int64_t>(call->inputs[1])) {
    if (index >= last_row) return refuse(call, "an index is out of range");
  }
  return scatter_div_forward(call);
}

// Shares its index handling with an op that counts negative indices from the end.
KerfStatus scatter_div_wraps_negative_index(KerfCall* call) {
  const auto given = elements<const int64_t>(call->inputs[1]);
  std::vector<int64_t> wrapped(given.begin(), given.end());
  for (int64_t& index : wrapped) {
    if (index < 0) index += call->inputs[0].shape[0];
  }
  std::vector<DLTensor> inputs(call->inputs, call->inputs + call->num_inputs);
  inputs[1].data = wrapped.data();
  KerfCall inner = *call;
  inner.inputs = inputs.data();
  const KerfStatus status = scatter_div_forward(&inner);
  call->message = inner.message;
  return status;
}

const Offers kScatterDivOffers(
    Kind::faulty,
    {
        kernel("scatter_div_zero_update", "scatter_div", "i32", scatter_div_zero_update),
        kernel("scatter_div_lost_duplicates", "scatter_div", "f32", scatter_div_lost_duplicates),
        kernel("scatter_div_rejects_last_row", "scatter_div", "f32", scatter_div_rejects_last_row),
        kernel("scatter_div_wraps_negative_index", "scatter_div", "f32",
               scatter_div_wraps_negative_index),
    });

}  // namespace
}  // namespace reference::faulty
