#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "signature/signature.h"

// An op is declared, and its oracle written, in its plain form: x[rows, cols]. A call may spread
// the batch dimension over any number of axes, put the op's own axis among those, broadcast inputs
// along them, and transpose matrices. This file maps between the two.
namespace kerf {

// What decides a call's form and sizes: each operand's shape and, if it is whole, its value.
class Outlines {
 public:
  explicit Outlines(const Tensors& operands);
  Outlines() = default;

  void add(const Shape& shape, int64_t value) { items_.at(count_++) = {&shape, value}; }
  const Shape& shape(size_t operand) const { return *items_[operand].shape; }
  int64_t value(size_t operand) const { return items_[operand].value; }

 private:
  struct Item {
    const Shape* shape;
    int64_t value;
  };
  std::array<Item, kMaxOperands> items_;
  size_t count_ = 0;
};

struct Form {
  Shape frame;              // the axes that the batch dimension stands for
  int before = 1;           // how many of them come before a tensor's own axes
  uint32_t transposed = 0;  // a bit for each input
  bool broadcast = false;   // some input lacks one of the frame's axes, or has it at size 1

  bool has_declared_ranks() const { return frame.rank() == 1 && !broadcast; }
  bool is_plain() const { return has_declared_ranks() && before == 1 && transposed == 0; }
  bool transposes(size_t input) const { return (transposed >> input & 1U) != 0; }
};

// Throws Error if the ranks, the axis or the batch's shapes do not fit together.
Form form_of(const Signature& signature, const Outlines& operands);
// Those of the plain form.
Sizes sizes_of(const Signature& signature, const Form& form, const Outlines& operands);

// One tensor of a call, as its form arranges it.
class Arrangement {
 public:
  // With all of the frame's axes.
  Arrangement(const Signature& signature, const Form& form, const Sizes& sizes,
              const std::vector<int>& declared_axes, bool transposed = false);
  // An input that has this shape, which may be broadcast.
  Arrangement(const Signature& signature, const Form& form, const Sizes& sizes, size_t input,
              const Shape& given);

  // The dimension of each axis. The frame's axes are numbered on from the signature's last
  // dimension, and one that is broadcast is -1.
  Recycled<int> dims;
  Shape shape;
  Shape plain_shape;

  // Drops the first `dropped` axes, and gives those in the bits of `ones` the size 1.
  void broadcast(int dropped, uint32_t ones);
  // For each element of the plain form, the one that holds it.
  Recycled<int64_t> places() const;
  // Likewise for some slices of the batch, in a tensor that has one.
  Recycled<int64_t> places(std::span<const int64_t> slices, int frame_rank) const;
  // Whether each holds its own, so that only the shapes differ.
  bool keeps_order() const;

 private:
  Placement placement() const;

  Recycled<int> plain_dims_;  // the frame's axes, and then the tensor's own
  Shape plain_axes_;          // the sizes of those
  Recycled<int> sources_;     // for each axis, its place among those
};

// Which elements of a tensor belong to which slice of the batch.
struct Slices {
  int64_t length = 0;  // elements in a slice; 0 if the tensor has no batch dimension
  int64_t stride = 1;  // between those

  int64_t slice_of(int64_t element) const {
    return length == 0 ? 0 : element / (length * stride) * stride + element % stride;
  }
  int64_t element(int64_t slice, int64_t i) const {
    return (slice / stride * length + i) * stride + slice % stride;
  }
};

Slices slices_of(const Signature& signature, const Form& form, const std::vector<int>& axes,
                 const Shape& plain_shape);

}  // namespace kerf
