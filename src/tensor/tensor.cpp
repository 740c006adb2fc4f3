#include "tensor/tensor.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace kerf {
namespace {

template <class Word>
uint64_t load(const std::byte* base, int64_t i) {
  Word word = 0;
  std::memcpy(&word, base + i * sizeof word, sizeof word);
  return word;
}

template <class Word>
void store(std::byte* base, int64_t i, uint64_t bits) {
  const auto word = static_cast<Word>(bits);
  std::memcpy(base + i * sizeof word, &word, sizeof word);
}

int64_t saturate(DType dtype, double value) {
  if (value >= static_cast<double>(highest_integer(dtype))) return highest_integer(dtype);
  if (value <= static_cast<double>(lowest_integer(dtype))) return lowest_integer(dtype);
  return std::isnan(value) ? 0 : std::llrint(value);
}

}  // namespace

bool Shape::within_limits() const {
  int64_t product = 1;
  for (const int64_t size : *this) {
    if (size < 0 || size > kMaxElements) return false;
    product *= std::max<int64_t>(size, 1);
    if (product > kMaxElements) return false;
  }
  return true;
}

int64_t Shape::stride(int axis) const {
  int64_t product = 1;
  for (int later = axis + 1; later < rank_; ++later) product *= sizes_[later];
  return product;
}

Tensor::Tensor(DType dtype, const Shape& shape, std::initializer_list<double> values)
    : Tensor(dtype, shape) {
  int64_t i = 0;
  for (const double value : values) {
    if (i < size()) set_real(i++, value);
  }
}

uint64_t Tensor::bits(int64_t i) const {
  switch (size_of(dtype_)) {
    case 1:
      return load<uint8_t>(bytes_.data(), i);
    case 2:
      return load<uint16_t>(bytes_.data(), i);
    case 4:
      return load<uint32_t>(bytes_.data(), i);
    default:
      return load<uint64_t>(bytes_.data(), i);
  }
}

void Tensor::set_bits(int64_t i, uint64_t bits) {
  switch (size_of(dtype_)) {
    case 1:
      store<uint8_t>(bytes_.data(), i, bits);
      break;
    case 2:
      store<uint16_t>(bytes_.data(), i, bits);
      break;
    case 4:
      store<uint32_t>(bytes_.data(), i, bits);
      break;
    default:
      store<uint64_t>(bytes_.data(), i, bits);
  }
}

double Tensor::real(int64_t i) const {
  if (dtype_ == DType::f32) return std::bit_cast<float>(static_cast<uint32_t>(bits(i)));
  if (dtype_ == DType::f64) return std::bit_cast<double>(bits(i));
  if (is_float(dtype_)) return format_of(dtype_).decode(static_cast<uint16_t>(bits(i)));
  return static_cast<double>(integer(i));
}

void Tensor::set_real(int64_t i, double value) {
  if (dtype_ == DType::f32) {
    set_bits(i, std::bit_cast<uint32_t>(static_cast<float>(value)));
  } else if (dtype_ == DType::f64) {
    set_bits(i, std::bit_cast<uint64_t>(value));
  } else if (is_float(dtype_)) {
    set_bits(i, format_of(dtype_).encode(value));
  } else {
    set_integer(i, saturate(dtype_, value));
  }
}

bool Tensor::is_unusual_nan(int64_t i) const {
  return std::isnan(real(i)) && bits(i) != Tensor(dtype_, {}, {kNaN}).bits(0);
}

Tensor Tensor::take(int axis, std::span<const int64_t> positions) const {
  Shape taken = shape_;
  taken[axis] = static_cast<int64_t>(positions.size());
  Tensor result(dtype_, taken);
  const size_t slice = shape_.stride(axis) * size_of(dtype_);
  const std::byte* block = bytes_.data();
  for (size_t written = 0; written < result.bytes_.size(); block += shape_[axis] * slice) {
    for (const int64_t position : positions) {
      std::memcpy(&result.bytes_[written], block + position * slice, slice);
      written += slice;
    }
  }
  return result;
}

}  // namespace kerf
