#include "kernels/sliding.h"

#include <algorithm>

namespace reference {
namespace {

int64_t attribute_or(const KerfCall* call, const char* name, int64_t otherwise) {
  const KerfAttr* attribute = kerf_attr(call, name);
  return attribute != nullptr ? attribute->integer : otherwise;
}

SlidingAxis axis_of(const KerfCall* call, int axis, const char* kernel) {
  return {call->inputs[0].shape[axis],
          call->num_inputs > 1 ? call->inputs[1].shape[axis] : kerf_attr(call, kernel)->integer,
          call->outputs[0].shape[axis]};
}

int64_t padded_along(const SlidingAxis& axis, int64_t output) {
  return std::min(axis.kernel, axis.size + axis.after - axis.position(output, 0));
}

}  // namespace

Sliding::Sliding(const KerfCall* call)
    : batch(call->inputs[0].shape[0]),
      channels(call->inputs[0].shape[1]),
      filters(call->outputs[0].shape[1]),
      cols(axis_of(call, call->inputs[0].ndim - 1, "kernel_w")) {
  const int64_t groups = attribute_or(call, "groups", channels);
  group_channels = channels / groups;
  group_filters = filters / groups;
  const bool line = call->inputs[0].ndim == 3;
  cols.stride = kerf_attr(call, line ? "stride" : "stride_w")->integer;
  cols.before = kerf_attr(call, "pad_left")->integer;
  cols.after = kerf_attr(call, "pad_right")->integer;
  cols.dilation = attribute_or(call, line ? "dilation" : "dilation_w", 1);
  if (line) return;
  rows = axis_of(call, 2, "kernel_h");
  rows.stride = kerf_attr(call, "stride_h")->integer;
  rows.before = kerf_attr(call, "pad_top")->integer;
  rows.after = kerf_attr(call, "pad_bottom")->integer;
  rows.dilation = attribute_or(call, "dilation_h", 1);
}

int64_t Sliding::source(int64_t output, int64_t tap) const {
  const int64_t row = rows.position(output / cols.out, tap / cols.kernel);
  const int64_t col = cols.position(output % cols.out, tap % cols.kernel);
  return rows.holds(row) && cols.holds(col) ? (row * cols.size) + col : -1;
}

int64_t Sliding::padded_taps(int64_t output) const {
  return padded_along(rows, output / cols.out) * padded_along(cols, output % cols.out);
}

int64_t Sliding::term_source(int64_t i, int64_t term) const {
  const int64_t input = source(i % outputs(), term % taps());
  if (input < 0) return -1;
  const int64_t sample = i / outputs() / filters;
  const int64_t channel = (filter_of(i) / group_filters * group_channels) + (term / taps());
  return (((sample * channels) + channel) * inputs()) + input;
}

}  // namespace reference
