#include "signature/form.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "numeric/error.h"

namespace kerf {
namespace {

int own_rank(const Operand& input) { return static_cast<int>(input.axes.size()) - 1; }

Error wrong_rank(const Operand& input, const Shape& shape) {
  return Error{fmt::format("{} has shape {}; give it the shape [{}]", input.name, to_text(shape),
                           fmt::join(input.dims, ", "))};
}

// A shape without the `own` axes that start at `before`.
Shape frame_of(const Shape& shape, int own, int before) {
  Shape frame;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis < before || axis >= before + own) frame.push_back(shape[axis]);
  }
  return frame;
}

std::optional<Shape> broadcast_together(const Shape& a, const Shape& b) {
  Shape result = a.rank() > b.rank() ? a : b;
  const Shape& shorter = a.rank() > b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[axis + result.rank() - shorter.rank()];
    if (size == 1) size = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != size) return std::nullopt;
  }
  return result;
}

// -1 for an op without an axis, whose own axes come last.
int position_of_axis(const Signature& signature, const Outlines& operands) {
  if (signature.axis_operand < 0) return -1;
  const int64_t axis = operands.value(signature.axis_operand);
  const int rank = operands.shape(0).rank();
  if (axis >= -rank && axis < rank) return static_cast<int>(axis < 0 ? axis + rank : axis);
  throw Error(fmt::format("axis is {}, and {} has shape {}; give it one of its axes", axis,
                          signature.inputs[0].name, to_text(operands.shape(0))));
}

void join_frame(const Signature& signature, const Operand& input, const Shape& own, Form& form) {
  if (own == form.frame) return;
  const std::optional<Shape> joined = broadcast_together(form.frame, own);
  if (!signature.broadcasts || !joined) {
    throw Error(fmt::format("{}'s {} is {}, but the inputs before it have {}; make them {}",
                            input.name, signature.batch_dim, to_text(own), to_text(form.frame),
                            signature.broadcasts ? "broadcast" : "agree"));
  }
  form.frame = *joined;
  form.broadcast = true;
}

}  // namespace

Outlines::Outlines(const Tensors& operands) {
  for (const Tensor& operand : operands) {
    const bool whole = operand.dtype() == DType::i64 && operand.shape().rank() == 0;
    add(operand.shape(), whole ? operand.integer(0) : 0);
  }
}

Form form_of(const Signature& signature, const Outlines& operands) {
  Form form{.frame = {1}};
  const int axis = position_of_axis(signature, operands);
  bool first = true;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const Operand& input = signature.inputs[i];
    const Shape& shape = operands.shape(i);
    if (input.transposer >= 0 && operands.value(input.transposer) != 0) form.transposed |= 1U << i;
    const bool batched = signature.has_batch(input.axes);
    const int own = own_rank(input);
    if (batched && signature.any_rank ? shape.rank() < own : shape.rank() != own + 1) {
      throw wrong_rank(input, shape);
    }
    if (!batched) continue;
    const Shape frame = frame_of(shape, own, axis < 0 ? shape.rank() - own : axis);
    if (std::exchange(first, false)) form.frame = frame;
    join_frame(signature, input, frame, form);
  }
  form.before = axis < 0 ? form.frame.rank() : axis;
  for (const Output& output : signature.outputs) {
    if (form.frame.rank() + output.axes.size() <= kMaxRank + 1) continue;
    throw Error(
        fmt::format("{} would have more axes than kerf's limit of {}", output.name, kMaxRank));
  }
  return form;
}

Sizes sizes_of(const Signature& signature, const Form& form, const Outlines& operands) {
  Sizes sizes(signature.dims.size());
  // Backwards, so that the first operand with a dimension sets it.
  for (size_t i = signature.num_operands(); i-- > 0;) {
    const Operand& operand = signature.operand(i);
    const Shape& shape = operands.shape(i);
    if (operand.role == Role::size) sizes[operand.target] = operands.value(i);
    const int first_own = signature.has_batch(operand.axes) ? 1 : 0;
    const int own = static_cast<int>(operand.axes.size()) - first_own;
    const int start =
        first_own == 1 && signature.axis_operand >= 0 ? form.before : shape.rank() - own;
    for (int axis = 0; axis < own; ++axis) {
      const bool swapped = form.transposes(i) && axis >= own - 2;
      sizes[operand.axes[first_own + axis]] = shape[start + (swapped ? 2 * own - 3 - axis : axis)];
    }
    if (first_own == 1) sizes[signature.batch] = form.frame.elements();
  }
  signature.derive(sizes);
  return sizes;
}

Arrangement::Arrangement(const Signature& signature, const Form& form, const Sizes& sizes,
                         const std::vector<int>& declared_axes, bool transposed) {
  const bool batched = signature.has_batch(declared_axes);
  const int frame_rank = batched ? form.frame.rank() : 0;
  plain_dims_.reserve(kMaxRank);
  dims.reserve(kMaxRank);
  for (int axis = 0; axis < frame_rank; ++axis) {
    plain_dims_.push_back(static_cast<int>(sizes.size()) + axis);
    plain_axes_.push_back(form.frame[axis]);
  }
  for (size_t axis = 0; axis < declared_axes.size(); ++axis) {
    const int dim = declared_axes[axis];
    plain_shape.push_back(dim < 0 ? 0 : sizes[dim]);
    if (batched && axis == 0) continue;
    plain_dims_.push_back(dim);
    plain_axes_.push_back(dim < 0 ? 0 : sizes[dim]);
  }
  sources_.resize(plain_dims_.size());
  std::iota(sources_.begin(), sources_.end(), 0);
  if (batched)
    std::rotate(sources_.begin() + form.before, sources_.begin() + frame_rank, sources_.end());
  if (transposed) std::swap(sources_.end()[-1], sources_.end()[-2]);
  for (const int source : sources_) {
    dims.push_back(plain_dims_[source]);
    shape.push_back(plain_axes_[source]);
  }
}

Arrangement::Arrangement(const Signature& signature, const Form& form, const Sizes& sizes,
                         size_t input, const Shape& given)
    : Arrangement(signature, form, sizes, signature.inputs[input].axes, form.transposes(input)) {
  if (!form.broadcast) return;
  const int dropped = shape.rank() - given.rank();
  uint32_t ones = 0;
  for (int axis = dropped; axis < shape.rank(); ++axis) {
    const bool in_frame = dims[axis] >= static_cast<int>(sizes.size());
    if (in_frame && given[axis - dropped] != shape[axis]) ones |= 1U << axis;
  }
  broadcast(dropped, ones);
}

void Arrangement::broadcast(int dropped, uint32_t ones) {
  const Shape full = std::exchange(shape, {});
  for (int axis = dropped; axis < full.rank(); ++axis) {
    const bool one = (ones >> axis & 1U) != 0;
    shape.push_back(one ? 1 : full[axis]);
    if (one) dims[axis] = -1;
  }
  dims.erase(dims.begin(), dims.begin() + dropped);
  sources_.erase(sources_.begin(), sources_.begin() + dropped);
}

bool Arrangement::keeps_order() const {
  return std::is_sorted(sources_.begin(), sources_.end()) &&
         shape.elements() == plain_shape.elements();
}

Placement Arrangement::placement() const {
  Placement placement;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1) placement.strides[sources_[axis]] = shape.stride(axis);
  }
  return placement;
}

Recycled<int64_t> Arrangement::places() const { return placement().offsets(plain_axes_); }

Recycled<int64_t> Arrangement::places(std::span<const int64_t> slices, int frame_rank) const {
  const Placement whole = placement();
  Shape one_slice = plain_axes_;
  for (int axis = 0; axis < frame_rank; ++axis) one_slice[axis] = 1;
  const Recycled<int64_t> within = whole.offsets(one_slice);
  Recycled<int64_t> found;
  found.reserve(slices.size() * within.size());
  for (int64_t slice : slices) {
    int64_t first = 0;
    for (int axis = frame_rank; axis-- > 1; slice /= plain_axes_[axis])
      first += slice % plain_axes_[axis] * whole.strides[axis];
    first += slice * whole.strides[0];
    for (const int64_t offset : within) found.push_back(first + offset);
  }
  return found;
}

Slices slices_of(const Signature& signature, const Form& form, const std::vector<int>& axes,
                 const Shape& plain_shape) {
  if (!signature.has_batch(axes)) return {};
  return {plain_shape.stride(0), std::max<int64_t>(form.frame.stride(form.before - 1), 1)};
}

}  // namespace kerf
