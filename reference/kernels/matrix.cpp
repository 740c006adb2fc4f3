#include "kernels/matrix.h"

#include <algorithm>

#include "kernels/tensors.h"

namespace reference {
namespace {

template <class Stored, class T>
void read(const DLTensor& tensor, std::vector<T>& values) {
  const Input<Stored> input(tensor);
  values.assign(input.all().begin(), input.all().end());
}

template <class Stored, class T>
void write(const std::vector<T>& values, const DLTensor& tensor) {
  const Output<Stored> output(tensor);
  for (size_t i = 0; i < values.size(); ++i) output[i] = static_cast<Stored>(values[i]);
}

}  // namespace

template <class T>
Matrix<T>::Matrix(const DLTensor& tensor) : rows(1), cols(1) {
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    (axis > 0 && axis == tensor.ndim - 1 ? cols : rows) *= extent(tensor, axis);
  }
  if constexpr (std::is_integral_v<T>) {
    read<int64_t>(tensor, values);
  } else if (tensor.dtype.bits == 64) {
    read<double>(tensor, values);
  } else {
    read<float>(tensor, values);
  }
}

template <class T>
void Matrix<T>::store(const DLTensor& tensor) const {
  if constexpr (std::is_integral_v<T>) {
    write<int64_t>(values, tensor);
  } else if (tensor.dtype.bits == 64) {
    write<double>(values, tensor);
  } else {
    write<float>(values, tensor);
  }
}

template <class T>
Matrix<T> Matrix<T>::transposed(bool really) const {
  if (!really) return *this;
  Matrix result(cols, rows);
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < cols; ++j) result(j, i) = (*this)(i, j);
  }
  return result;
}

template <class T>
Matrix<T> Matrix<T>::operator*(const Matrix& other) const {
  Matrix result(rows, other.cols);
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < other.cols; ++j) {
      T total = 0;
      for (size_t p = 0; p < cols; ++p) total += (*this)(i, p) * other(p, j);
      result(i, j) = total;
    }
  }
  return result;
}

template <class T>
Matrix<T> Matrix<T>::operator*(T factor) const {
  Matrix result = *this;
  for (T& value : result.values) value *= factor;
  return result;
}

template <class T>
Matrix<T> Matrix<T>::operator+(const Matrix& other) const {
  Matrix result = *this;
  for (size_t i = 0; i < values.size(); ++i) result.values[i] += other.values[i];
  return result;
}

template struct Matrix<long double>;
template struct Matrix<uint64_t>;

}  // namespace reference
