// Tensors as the kernels see them. There are three compute types: float for f16, bf16 and f32,
// double for f64, and int64_t for the integers. Narrower storage is widened once and rounded once.
#pragma once

#include <kerf/plugin.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

namespace reference {

// Has the range for any product or square of Reals, and at least 11 more bits.
template <class Real>
using Wide = std::conditional_t<std::is_same_v<Real, float>, double, long double>;

template <class Real>
inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();

inline size_t extent(const DLTensor& tensor, int axis) {
  return static_cast<size_t>(tensor.shape[axis]);
}

// The buffer itself; T must be its storage type.
template <class T>
std::span<T> elements(const DLTensor& tensor) {
  return {static_cast<T*>(tensor.data), static_cast<size_t>(kerf_num_elements(&tensor))};
}

// For tensors whose storage is narrower than their compute type. Integers wrap on the way back.
void widen(const DLTensor& tensor, std::span<float> values);
void widen(const DLTensor& tensor, std::span<int64_t> values);
void narrow(std::span<const float> values, const DLTensor& tensor);
void narrow(std::span<const int64_t> values, const DLTensor& tensor);

// The value that a tensor of a floating-point `dtype` would hold after storing `value`.
double round_to(DLDataType dtype, double value);

// A vector or matrix in compute type T: the caller's buffer if it holds T, or else a staging copy.
template <class T>
class Staged {
 public:
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;

  [[nodiscard]] size_t rows() const { return extent(tensor_, 0); }
  [[nodiscard]] size_t cols() const { return tensor_.ndim > 1 ? extent(tensor_, 1) : 1; }
  [[nodiscard]] size_t size() const { return values_.size(); }
  [[nodiscard]] std::span<T> all() const { return values_; }
  [[nodiscard]] std::span<T> row(size_t r) const { return values_.subspan(r * cols(), cols()); }
  T& operator[](size_t i) const { return values_[i]; }

 protected:
  explicit Staged(const DLTensor& tensor) : tensor_(tensor) {
    if (tensor.dtype.bits == 8 * sizeof(T)) {
      values_ = elements<T>(tensor);
    } else {
      staging_.resize(static_cast<size_t>(kerf_num_elements(&tensor)));
      values_ = staging_;
    }
  }
  ~Staged() = default;

  void load() {
    if constexpr (kMayBeNarrow) {
      if (!staging_.empty()) widen(tensor_, staging_);
    }
  }
  void store() const {
    if constexpr (kMayBeNarrow) {
      if (!staging_.empty()) narrow(staging_, tensor_);
    }
  }

 private:
  using Value = std::remove_const_t<T>;
  static constexpr bool kMayBeNarrow = !std::is_same_v<Value, double>;

  const DLTensor& tensor_;
  std::vector<Value> staging_;
  std::span<T> values_;
};

template <class T>
class Input : public Staged<const T> {
 public:
  explicit Input(const DLTensor& tensor) : Staged<const T>(tensor) { this->load(); }
};

// Narrow storage is written when the Output goes out of scope.
template <class T>
class Output : public Staged<T> {
 public:
  explicit Output(const DLTensor& tensor) : Staged<T>(tensor) {}
  ~Output() { this->store(); }
};

}  // namespace reference
