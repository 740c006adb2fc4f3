// Matrices that are computed on in the widest type, and rounded once when they are stored.
#pragma once

#include <kerf/plugin.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace reference {

// T is long double, or uint64_t for integers, which then wrap without undefined behaviour.
template <class T = long double>
struct Matrix {
  Matrix(size_t row_count, size_t col_count)
      : rows(row_count), cols(col_count), values(rows * cols) {}
  // The last axis gives the columns, but a vector is one column.
  explicit Matrix(const DLTensor& tensor);

  T& operator()(size_t i, size_t j) { return values[(i * cols) + j]; }
  const T& operator()(size_t i, size_t j) const { return values[(i * cols) + j]; }

  [[nodiscard]] Matrix transposed(bool really = true) const;
  [[nodiscard]] Matrix operator*(const Matrix& other) const;
  [[nodiscard]] Matrix operator*(T factor) const;
  [[nodiscard]] Matrix operator+(const Matrix& other) const;
  void store(const DLTensor& tensor) const;

  size_t rows, cols;
  std::vector<T> values;
};

extern template struct Matrix<long double>;
extern template struct Matrix<uint64_t>;

inline bool is_set(const KerfCall* call, const char* mode) {
  return kerf_attr(call, mode)->integer != 0;
}

}  // namespace reference
