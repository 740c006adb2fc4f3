#include <optional>

#include "kernels/sparse.h"

namespace reference {
namespace {

// None if a size is negative or the product overflows.
std::optional<int64_t> element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) return std::nullopt;
  }
  return count;
}

// Replaces a -1. False unless the shape then has `total` elements.
bool resolve(std::span<int64_t> shape, int64_t total) {
  const auto inferred = std::ranges::find(shape, -1);
  if (inferred != shape.end()) {
    *inferred = 1;
    const int64_t given = element_count(shape).value_or(0);
    if (given == 0) return false;
    *inferred = total / given;
  }
  return element_count(shape) == total;
}

void copy_values(const DLTensor& from, const DLTensor& to) {
  std::copy_n(static_cast<const std::byte*>(from.data), extent(from, 0) * from.dtype.bits / 8,
              static_cast<std::byte*>(to.data));
}

KerfStatus reshape_backward(KerfCall* call) {
  copy_values(call->output_grads[1], call->input_grads[1]);
  return KERF_OK;
}

const Offers kSparseReshapeOffers(Kind::correct,
                                  {offer("sparse_reshape", nullptr, kFloatsAndIntegers,
                                         sparse_reshape_forward, reshape_backward)});

}  // namespace

KerfStatus sparse_reshape_forward(KerfCall* call) {
  const auto from = indices_in(call, 2);
  const auto to = elements<int64_t>(call->outputs[2]);
  std::ranges::copy(indices_in(call, 3), to.begin());
  const std::optional<int64_t> total = element_count(from);
  if (!total || !resolve(to, *total)) return refuse(call, "the shapes do not match");

  const Input<int64_t> indices(call->inputs[0]);
  const Output<int64_t> moved(call->outputs[0]);
  for (size_t i = 0; i < indices.rows(); ++i) {
    int64_t place = 0;
    for (size_t axis = 0; axis < from.size(); ++axis) {
      if (!are_within(indices.row(i).subspan(axis, 1), from[axis]))
        return refuse(call, kStrayIndex);
      place = (place * from[axis]) + indices.row(i)[axis];
    }
    for (size_t axis = to.size(); axis-- > 0; place /= to[axis])
      moved.row(i)[axis] = place % to[axis];
  }
  copy_values(call->inputs[1], call->outputs[1]);
  return KERF_OK;
}

}  // namespace reference
