#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "numeric/dtype.h"

namespace kerf {

constexpr int kMaxRank = 8;
// The most elements in any one tensor, and in all the inputs of a case.
constexpr int64_t kMaxElements = int64_t{1} << 24;

class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }

  void push_back(int64_t size) { sizes_.at(rank_++) = size; }
  int rank() const { return rank_; }
  int64_t& operator[](int axis) { return sizes_[axis]; }
  int64_t operator[](int axis) const { return sizes_[axis]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }

  // No size is negative, and those that are not zero multiply to at most kMaxElements.
  bool within_limits() const;
  int64_t elements() const { return stride(-1); }
  // Row-major, in elements.
  int64_t stride(int axis) const;
  // The position along `axis` of a row-major element number.
  int64_t coordinate(int64_t element, int axis) const {
    return element / stride(axis) % sizes_[axis];
  }

  bool operator==(const Shape&) const = default;

 private:
  std::array<int64_t, kMaxRank> sizes_{};
  int rank_ = 0;
};

// Contiguous and row-major. It owns its elements as the bits that a kernel sees.
class Tensor {
 public:
  Tensor() = default;
  // Zero-filled.
  Tensor(DType dtype, const Shape& shape)
      : dtype_(dtype), shape_(shape), bytes_(shape.elements() * size_of(dtype)) {}
  Tensor(DType dtype, const Shape& shape, std::initializer_list<double> values);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return static_cast<int64_t>(bytes_.size() / size_of(dtype_)); }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> bytes() { return bytes_; }
  // To a shape with as many elements.
  void reshape(const Shape& shape) { shape_ = shape; }

  uint64_t bits(int64_t i) const;
  void set_bits(int64_t i, uint64_t bits);
  double real(int64_t i) const;
  // Floats round to nearest. Integers round and saturate, and NaN becomes 0.
  void set_real(int64_t i, double value);
  // A NaN with other bits than the one that set_real writes.
  bool is_unusual_nan(int64_t i) const;
  // For integer dtypes.
  int64_t integer(int64_t i) const { return wrap_integer(dtype_, bits(i)); }
  void set_integer(int64_t i, int64_t value) { set_bits(i, static_cast<uint64_t>(value)); }

  // The slices at `positions` along `axis`, in that order.
  Tensor take(int axis, std::span<const int64_t> positions) const;

  bool operator==(const Tensor&) const = default;

 private:
  DType dtype_ = DType::f32;
  Shape shape_;
  std::vector<std::byte> bytes_;
};

std::string to_text(const Shape& shape);
std::string element_text(const Tensor& tensor, int64_t i);
// "y[0,2]"
std::string element_name(std::string_view tensor_name, const Shape& shape, int64_t i);
// Nested brackets, with long runs and the middle of long axes abridged.
std::string to_text(const Tensor& tensor);

}  // namespace kerf
