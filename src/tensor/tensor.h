#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "numeric/dtype.h"
#include "numeric/recycling.h"

namespace kerf {

constexpr int kMaxRank = 8;
// The longest axis, and unless a run asks for more, the most elements.
constexpr int64_t kMaxElements = int64_t{1} << 24;
constexpr int64_t kHighestElementLimit = int64_t{1} << 33;

// The most elements in any one tensor, and in all the inputs of a case.
int64_t element_limit();
void raise_element_limit(int64_t elements);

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

  // No size is negative, and those that are not zero multiply to at most element_limit().
  bool within_limits() const;
  int64_t elements() const { return stride(-1); }
  // Row-major, in elements.
  int64_t stride(int axis) const {
    int64_t product = 1;
    for (int later = axis + 1; later < rank_; ++later) product *= sizes_[later];
    return product;
  }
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
  Tensor(DType dtype, const Shape& shape);
  Tensor(DType dtype, const Shape& shape, std::initializer_list<double> values);
  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(const Tensor& other) { return *this = Tensor(other); }
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor() {
    if (data_ != nullptr) recycle_block(data_, bytes().size());
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  std::span<const std::byte> bytes() const { return {data_, size_ * size_of(dtype_)}; }
  std::span<std::byte> bytes() { return {data_, size_ * size_of(dtype_)}; }
  // To a shape with as many elements.
  void reshape(const Shape& shape) { shape_ = shape; }

  // An element as a type of its width.
  template <class Word>
  Word word(int64_t i) const {
    Word value;
    std::memcpy(&value, data_ + i * sizeof value, sizeof value);
    return value;
  }
  template <class Word>
  void set_word(int64_t i, Word value) {
    std::memcpy(data_ + i * sizeof value, &value, sizeof value);
  }

  uint64_t bits(int64_t i) const;
  void set_bits(int64_t i, uint64_t bits);
  double real(int64_t i) const { return dtype_ == DType::f32 ? word<float>(i) : other_real(i); }
  // Floats round to nearest. Integers round and saturate, and NaN becomes 0.
  void set_real(int64_t i, double value) {
    dtype_ == DType::f32 ? set_word(i, static_cast<float>(value)) : set_other_real(i, value);
  }
  // The same for elements that lie `stride` apart, and faster.
  void get_reals(int64_t first, int64_t stride, std::span<double> values) const;
  void set_reals(int64_t first, int64_t stride, std::span<const double> values);
  // visit(the first element's number, the values), for all the elements in order.
  template <class Visit>
  void for_each_block(Visit visit) const {
    constexpr int64_t kBlock = 512;
    std::array<double, kBlock> block;
    for (int64_t first = 0; first < size_; first += kBlock) {
      const std::span<double> values(block.data(), std::min(kBlock, size_ - first));
      get_reals(first, 1, values);
      visit(first, values);
    }
  }
  bool contains_bits(uint64_t bits) const;
  // A NaN with other bits than the one that set_real writes.
  bool is_unusual_nan(int64_t i) const;
  // For integer dtypes.
  int64_t integer(int64_t i) const { return wrap_integer(dtype_, bits(i)); }
  void set_integer(int64_t i, int64_t value) { set_bits(i, static_cast<uint64_t>(value)); }

  // The slices at `positions` along `axis`, in that order.
  Tensor take(int axis, std::span<const int64_t> positions) const;

  bool operator==(const Tensor& other) const;

 private:
  double other_real(int64_t i) const;
  void set_other_real(int64_t i, double value);

  DType dtype_ = DType::f32;
  Shape shape_;
  int64_t size_ = 0;
  std::byte* data_ = nullptr;  // a recycled block, unless there are no elements
};

using Tensors = Recycled<Tensor>;

std::string to_text(const Shape& shape);
std::string element_text(const Tensor& tensor, int64_t i);
// "y[0,2]"
std::string element_name(std::string_view tensor_name, const Shape& shape, int64_t i);
// Nested brackets, with long runs and the middle of long axes abridged.
std::string to_text(const Tensor& tensor);

}  // namespace kerf
