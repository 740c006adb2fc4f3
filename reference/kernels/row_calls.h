// Turns functions of a row into kernels for the reductions and scans that have attributes.
#pragma once

#include <algorithm>

#include "kernels/calls.h"

namespace reference::rows {

template <class T>
using Row = std::span<const T>;

// 0 if the op has no such attribute.
inline int64_t mode(const KerfCall* call, const char* name) {
  const KerfAttr* attribute = kerf_attr(call, name);
  return attribute == nullptr ? 0 : attribute->integer;
}

// As reduce_rows and differentiate_rows, for a `function` that also takes the call.
template <class T, auto function>
KerfStatus reduce_with(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<decltype(function(call, x.all()))> y(call->outputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) y[r] = function(call, x.row(r));
  return KERF_OK;
}

template <class T, void (*function)(const KerfCall*, Row<T>, Row<T>, std::span<T>)>
KerfStatus differentiate_with(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Input<T> dy(call->output_grads[0]);
  const Output<T> dx(call->input_grads[0]);
  if (x.cols() == 0) return KERF_OK;
  for (size_t r = 0; r < x.rows(); ++r) function(call, x.row(r), dy.row(r), dx.row(r));
  return KERF_OK;
}

template <class T>
std::vector<T> in_scan_order(const KerfCall* call, Row<T> row) {
  if (mode(call, "reverse") != 0) return {row.rbegin(), row.rend()};
  return {row.begin(), row.end()};
}

enum class Identity : uint8_t { zero, one, lowest };

// `function` is the inclusive, forward scan.
template <class T, void (*function)(Row<T>, std::span<T>), Identity identity = Identity::zero>
KerfStatus scan_rows(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  const auto shift = static_cast<size_t>(mode(call, "exclusive"));
  for (size_t r = 0; r < x.rows() && x.cols() > 0; ++r) {
    const std::vector<T> row = in_scan_order(call, x.row(r));
    y.row(r)[0] = identity == Identity::lowest ? -kInfinity<T> : T{identity == Identity::one};
    function(Row<T>(row).first(row.size() - shift), y.row(r).subspan(shift));
    if (mode(call, "reverse") != 0) std::ranges::reverse(y.row(r));
  }
  return KERF_OK;
}

// `function` takes x and dy of the inclusive, forward scan, and fills dx, which arrives as zeros.
template <class T, void (*function)(Row<T>, Row<T>, std::span<T>)>
void scan_gradient(const KerfCall* call, Row<T> x, Row<T> dy, std::span<T> dx) {
  const auto shift = static_cast<size_t>(mode(call, "exclusive"));
  const size_t count = x.size() - shift;
  const std::vector<T> row = in_scan_order(call, x), upstream = in_scan_order(call, dy);
  std::ranges::fill(dx, T{0});
  function(Row<T>(row).first(count), Row<T>(upstream).last(count), dx.first(count));
  if (mode(call, "reverse") != 0) std::ranges::reverse(dx);
}

template <class T, void (*function)(Row<T>, Row<T>, std::span<T>)>
KerfStatus differentiate_scan(KerfCall* call) {
  return differentiate_with<T, scan_gradient<T, function>>(call);
}

// A kernel from its version for each compute type.
template <KerfFunction in_float, KerfFunction in_double, KerfFunction in_int64 = nullptr>
KerfStatus by_type(KerfCall* call) {
  return dispatch(call, in_float, in_double, in_int64);
}

}  // namespace reference::rows
