#include "tensor/tensor.h"

#include <cmath>
#include <utility>

#include "numeric/dispatch.h"

namespace kerf {
namespace {

template <DType kType>
using WordOf = std::conditional_t<kType == DType::f32, float, uint16_t>;

template <DType kType>
[[gnu::flatten]] void widen(const std::byte* from, std::span<double> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    WordOf<kType> word;
    std::memcpy(&word, from + i * sizeof word, sizeof word);
    if constexpr (kType == DType::f32) {
      values[i] = word;
    } else {
      values[i] = format_of(kType).decode(word);
    }
  }
}

template <DType kType>
[[gnu::flatten]] void narrow(std::byte* to, std::span<const double> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    WordOf<kType> word;
    if constexpr (kType == DType::f32) {
      word = static_cast<float>(values[i]);
    } else {
      word = format_of(kType).encode(values[i]);
    }
    std::memcpy(to + i * sizeof word, &word, sizeof word);
  }
}

// Calls loop(the dtype as a constant), if it is one whose conversions are vectorised.
template <class Loop>
bool with_vectorised(DType dtype, Loop loop) {
  if (dtype == DType::f32) loop(std::integral_constant<DType, DType::f32>());
  if (dtype == DType::f16) loop(std::integral_constant<DType, DType::f16>());
  if (dtype == DType::bf16) loop(std::integral_constant<DType, DType::bf16>());
  return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16;
}

template <class Word>
bool contains(const Tensor& tensor, uint64_t bits) {
  Word found = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) found |= tensor.word<Word>(i) == Word(bits) ? 1 : 0;
  return found != 0;
}

int64_t saturate(DType dtype, double value) {
  if (value >= static_cast<double>(highest_integer(dtype))) return highest_integer(dtype);
  if (value <= static_cast<double>(lowest_integer(dtype))) return lowest_integer(dtype);
  return std::isnan(value) ? 0 : std::llrint(value);
}

int64_t most_elements = kMaxElements;

}  // namespace

int64_t element_limit() { return most_elements; }
void raise_element_limit(int64_t elements) { most_elements = std::max(most_elements, elements); }

bool Shape::within_limits() const {
  int64_t product = 1;
  for (const int64_t size : *this) {
    if (size < 0 || __builtin_mul_overflow(product, std::max<int64_t>(size, 1), &product) ||
        product > most_elements)
      return false;
  }
  return true;
}

Tensor::Tensor(DType dtype, const Shape& shape)
    : dtype_(dtype), shape_(shape), size_(shape.elements()) {
  if (size_ == 0) return;
  data_ = static_cast<std::byte*>(take_block(bytes().size()));
  std::memset(data_, 0, bytes().size());
}

Tensor::Tensor(const Tensor& other)
    : dtype_(other.dtype_), shape_(other.shape_), size_(other.size_) {
  if (size_ == 0) return;
  data_ = static_cast<std::byte*>(take_block(bytes().size()));
  std::memcpy(data_, other.data_, bytes().size());
}

Tensor::Tensor(Tensor&& other) noexcept
    : dtype_(other.dtype_),
      shape_(other.shape_),
      size_(std::exchange(other.size_, 0)),
      data_(std::exchange(other.data_, nullptr)) {}

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  std::swap(dtype_, other.dtype_);
  std::swap(shape_, other.shape_);
  std::swap(size_, other.size_);
  std::swap(data_, other.data_);
  return *this;
}

bool Tensor::operator==(const Tensor& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ && size_ == other.size_ &&
         (size_ == 0 || std::memcmp(data_, other.data_, bytes().size()) == 0);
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
      return word<uint8_t>(i);
    case 2:
      return word<uint16_t>(i);
    case 4:
      return word<uint32_t>(i);
    default:
      return word<uint64_t>(i);
  }
}

void Tensor::set_bits(int64_t i, uint64_t bits) {
  switch (size_of(dtype_)) {
    case 1:
      set_word(i, static_cast<uint8_t>(bits));
      break;
    case 2:
      set_word(i, static_cast<uint16_t>(bits));
      break;
    case 4:
      set_word(i, static_cast<uint32_t>(bits));
      break;
    default:
      set_word(i, bits);
  }
}

double Tensor::other_real(int64_t i) const {
  if (dtype_ == DType::f64) return word<double>(i);
  // With the format known, decoding is a few instructions.
  if (dtype_ == DType::f16) return kHalf.decode(word<uint16_t>(i));
  if (dtype_ == DType::bf16) return kBrainFloat.decode(word<uint16_t>(i));
  if (is_float(dtype_)) return format_of(dtype_).decode(static_cast<uint16_t>(bits(i)));
  return static_cast<double>(integer(i));
}

void Tensor::set_other_real(int64_t i, double value) {
  if (dtype_ == DType::f64) {
    set_word(i, value);
  } else if (is_float(dtype_)) {
    set_bits(i, format_of(dtype_).encode(value));
  } else {
    set_integer(i, saturate(dtype_, value));
  }
}

void Tensor::get_reals(int64_t first, int64_t stride, std::span<double> values) const {
  const auto loop = [&](auto type) {
    dispatched<widen<type>>(data_ + first * size_of(type), values);
  };
  if (stride == 1 && with_vectorised(dtype_, loop)) return;
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = real(first + i * stride);
}

void Tensor::set_reals(int64_t first, int64_t stride, std::span<const double> values) {
  const auto loop = [&](auto type) {
    dispatched<narrow<type>>(data_ + first * size_of(type), values);
  };
  if (stride == 1 && with_vectorised(dtype_, loop)) return;
  for (int64_t i = 0; i < std::ssize(values); ++i) set_real(first + i * stride, values[i]);
}

bool Tensor::contains_bits(uint64_t bits) const {
  switch (size_of(dtype_)) {
    case 1:
      return contains<uint8_t>(*this, bits);
    case 2:
      return contains<uint16_t>(*this, bits);
    case 4:
      return dispatched<contains<uint32_t>>(*this, bits);
    default:
      return contains<uint64_t>(*this, bits);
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
  const std::byte* block = data_;
  const auto copy = [&](auto size) {
    for (std::byte *to = result.data_, *end = to + result.bytes().size(); to < end;
         block += shape_[axis] * size) {
      for (const int64_t position : positions)
        std::memcpy(std::exchange(to, to + size), block + position * size, size);
    }
  };
  // A copy of a known size is one instruction, and slices of one element are the commonest.
  if (slice == 4) {
    copy(std::integral_constant<size_t, 4>());
  } else if (slice == 2) {
    copy(std::integral_constant<size_t, 2>());
  } else {
    copy(slice);
  }
  return result;
}

}  // namespace kerf
