#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "numeric/arithmetic.h"
#include "signature/form.h"

namespace kerf {

// The elements of a row add up to something within [lo, hi].
template <class R>
struct RowTotal {
  int64_t row;
  R lo, hi;
};

// The integers that each element may be, where they form no interval. Tied elements share a group.
struct Candidates {
  std::vector<std::vector<int64_t>> groups;  // each in ascending order
  std::vector<int32_t> group_of;             // by element; empty if intervals will do
  bool distinct = false;                     // the elements of one group all differ

  // Adds a group for the next `elements` elements.
  void add(std::vector<int64_t> group, int64_t elements = 1) {
    std::sort(group.begin(), group.end());
    group_of.insert(group_of.end(), elements, static_cast<int32_t>(groups.size()));
    groups.push_back(std::move(group));
  }
  bool empty() const { return group_of.empty(); }
  const std::vector<int64_t>& of(int64_t element) const { return groups[group_of[element]]; }
  bool operator==(const Candidates&) const = default;
};

// An integer whose bound is a point wraps when it is stored, and a wider bound is clamped.
template <class R>
struct BoundTensor {
  DType dtype = DType::f32;
  Shape shape;
  Bounds<R> values;
  Candidates one_of;
  std::vector<RowTotal<R>> totals;
  Slices slices;  // set when it leaves the plain form

  // Every element becomes an exact zero.
  void resize(const Shape& to) {
    shape = to;
    values.assign(to.elements(), {});
  }
  int64_t size() const { return static_cast<int64_t>(values.size()); }
  Bound<R>& operator[](int64_t i) { return values[i]; }
  const Bound<R>& operator[](int64_t i) const { return values[i]; }
  Line<R> line() const { return line_of(values); }
  int64_t integer(int64_t i) const { return static_cast<int64_t>(values[i].ideal); }
  void set_integer(int64_t i, int64_t value) { values[i] = Bound<R>::exact(R(value)); }

  // For matrices.
  int64_t rows() const { return shape[0]; }
  int64_t cols() const { return shape[1]; }
  Bound<R>& at(int64_t i, int64_t j) { return values[i * cols() + j]; }
  const Bound<R>& at(int64_t i, int64_t j) const { return values[i * cols() + j]; }
  Line<R> row(int64_t i) const { return {values.data() + i * cols(), cols()}; }
  std::span<Bound<R>> row_to_fill(int64_t i) {
    return std::span(values).subspan(i * cols(), cols());
  }
  Line<R> column(int64_t j) const { return {values.data() + (rows() > 0 ? j : 0), rows(), cols()}; }
};

// One run of an oracle. It reads `in` and fills `out`; a backward pass then reads those two and
// `out_grad`, and fills `in_grad`. What it fills arrives as zeros of the declared shape.
// All of them are in the plain form.
template <class R>
struct Evaluation {
  const Arithmetic<R>& m;
  const Choices& choices;
  Recycled<BoundTensor<R>> in;  // inputs, then attributes
  Recycled<BoundTensor<R>> out;
  Recycled<BoundTensor<R>> out_grad;
  Recycled<BoundTensor<R>> in_grad;

  // How the call had its tensors.
  DType dtype = m.model.storage;  // the kernel's
  Form form;
  Sizes sizes;
  std::vector<Shape> given_shapes;  // of the inputs, if the form is not plain
};

// An upstream gradient times a slope. Where the slope does not fit the dtype, a kernel that forms
// it first gets inf or NaN, and no answer is asked for.
template <class R>
Bound<R> chain(const Arithmetic<R>& m, const Bound<R>& upstream, const Bound<R>& slope) {
  Bound<R> product = m.mul(upstream, slope);
  if (slope.is_finite() && slope.magnitude() <= m.storage.max) return product;
  return Bound<R>::anything(product.ideal);
}

}  // namespace kerf
