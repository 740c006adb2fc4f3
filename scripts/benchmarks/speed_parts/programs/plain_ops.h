// Ops in plain loops. In float they are the kernels, and in double the harness's reference.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

namespace plain {

constexpr double kEps = 1e-5;
constexpr int64_t kDepth = 16;  // of the matrix product

// Without `dy` it is a forward pass, which fills `y`. With it, a backward pass fills `dx`.
template <class T>
struct Call {
  int64_t rows, cols;
  const T* x[3];
  T* y;
  const T* dy;
  T* dx[3];

  int64_t size() const { return rows * cols; }
};

template <class T>
T sum_of(const T* x, int64_t count) {
  T total = 0;
  for (int64_t j = 0; j < count; ++j) total += x[j];
  return total;
}

template <class T>
T dot_of(const T* a, const T* b, int64_t count) {
  T total = 0;
  for (int64_t j = 0; j < count; ++j) total += a[j] * b[j];
  return total;
}

template <class T>
T normal_cdf(T x) {
  return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
}

template <class T>
T gelu_slope(T x) {
  return normal_cdf(x) +
         x * std::exp(-x * x / 2) * T(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

template <class T>
void tanh(const Call<T>& c) {
  for (int64_t i = 0; i < c.size(); ++i) {
    if (c.dy == nullptr) c.y[i] = std::tanh(c.x[0][i]);
    if (c.dy != nullptr) c.dx[0][i] = c.dy[i] * (1 - c.y[i] * c.y[i]);
  }
}

template <class T>
void gelu(const Call<T>& c) {
  for (int64_t i = 0; i < c.size(); ++i) {
    if (c.dy == nullptr) c.y[i] = c.x[0][i] * normal_cdf(c.x[0][i]);
    if (c.dy != nullptr) c.dx[0][i] = c.dy[i] * gelu_slope(c.x[0][i]);
  }
}

template <class T>
void mul(const Call<T>& c) {
  for (int64_t i = 0; i < c.size(); ++i) {
    if (c.dy == nullptr) c.y[i] = c.x[0][i] * c.x[1][i];
    if (c.dy != nullptr) c.dx[0][i] = c.dy[i] * c.x[1][i];
    if (c.dy != nullptr) c.dx[1][i] = c.dy[i] * c.x[0][i];
  }
}

template <class T>
void huber(const Call<T>& c) {
  for (int64_t i = 0; i < c.size(); ++i) {
    const T gap = c.x[0][i] - c.x[1][i];
    if (c.dy == nullptr) {
      c.y[i] = std::abs(gap) <= 1 ? gap * gap / 2 : std::abs(gap) - T(0.5);
    } else {
      c.dx[0][i] = c.dy[i] * std::clamp<T>(gap, -1, 1);
      c.dx[1][i] = -c.dx[0][i];
    }
  }
}

template <class T>
void sum(const Call<T>& c) {
  for (int64_t r = 0; r < c.rows; ++r) {
    if (c.dy == nullptr) c.y[r] = sum_of(c.x[0] + r * c.cols, c.cols);
    if (c.dy != nullptr) std::fill_n(c.dx[0] + r * c.cols, c.cols, c.dy[r]);
  }
}

template <class T>
struct Moments {
  Moments(const T* x, int64_t count, bool centres)
      : mean(centres ? sum_of(x, count) / T(count) : 0) {
    for (int64_t j = 0; j < count; ++j) variance += (x[j] - mean) * (x[j] - mean);
    variance /= T(count);
  }

  T mean, variance = 0;
};

template <class T>
void var(const Call<T>& c) {
  for (int64_t r = 0; r < c.rows; ++r) {
    const T* x = c.x[0] + r * c.cols;
    const Moments<T> row(x, c.cols, true);
    if (c.dy == nullptr) c.y[r] = row.variance;
    for (int64_t j = 0; c.dy != nullptr && j < c.cols; ++j)
      c.dx[0][r * c.cols + j] = c.dy[r] * 2 * (x[j] - row.mean) / T(c.cols);
  }
}

template <class T>
void cumsum(const Call<T>& c) {
  for (int64_t first = 0; first < c.size(); first += c.cols) {
    T total = 0;
    for (int64_t j = 0; c.dy == nullptr && j < c.cols; ++j)
      c.y[first + j] = total += c.x[0][first + j];
    for (int64_t j = c.cols; c.dy != nullptr && j-- > 0;)
      c.dx[0][first + j] = total += c.dy[first + j];
  }
}

template <class T>
T largest_of(const T* x, int64_t count) {
  T largest = -INFINITY;
  for (int64_t j = 0; j < count; ++j) largest = x[j] > largest ? x[j] : largest;
  return largest;
}

template <class T>
void softmax(const Call<T>& c) {
  for (int64_t first = 0; first < c.size(); first += c.cols) {
    T* y = c.y + first;
    if (c.dy != nullptr) {
      const T weighted = dot_of(c.dy + first, y, c.cols);
      for (int64_t j = 0; j < c.cols; ++j) c.dx[0][first + j] = y[j] * (c.dy[first + j] - weighted);
      continue;
    }
    const T largest = largest_of(c.x[0] + first, c.cols);
    T total = 0;
    for (int64_t j = 0; j < c.cols; ++j) total += y[j] = std::exp(c.x[0][first + j] - largest);
    for (int64_t j = 0; j < c.cols; ++j) y[j] /= total;
  }
}

template <class T>
void log_softmax(const Call<T>& c) {
  for (int64_t first = 0; first < c.size(); first += c.cols) {
    const T* x = c.x[0] + first;
    if (c.dy != nullptr) {
      const T total = sum_of(c.dy + first, c.cols);
      for (int64_t i = first; i < first + c.cols; ++i)
        c.dx[0][i] = c.dy[i] - std::exp(c.y[i]) * total;
      continue;
    }
    const T largest = largest_of(x, c.cols);
    T total = 0;
    for (int64_t j = 0; j < c.cols; ++j) total += std::exp(x[j] - largest);
    const T logarithm = std::log(total);
    for (int64_t j = 0; j < c.cols; ++j) c.y[first + j] = (x[j] - largest) - logarithm;
  }
}

// layer_norm if it centres, and otherwise rms_norm.
template <class T, bool kCentres>
void norm(const Call<T>& c) {
  const T* gamma = c.x[1];
  if (c.dy != nullptr) std::fill_n(c.dx[1], c.cols, 0);
  if (c.dy != nullptr && kCentres) std::fill_n(c.dx[2], c.cols, 0);
  for (int64_t first = 0; first < c.size(); first += c.cols) {
    const T* x = c.x[0] + first;
    const Moments<T> row(x, c.cols, kCentres);
    const T scale = 1 / std::sqrt(row.variance + T(kEps));
    if (c.dy == nullptr) {
      for (int64_t j = 0; j < c.cols; ++j)
        c.y[first + j] = (x[j] - row.mean) * scale * gamma[j] + (kCentres ? c.x[2][j] : 0);
      continue;
    }
    const T* dy = c.dy + first;
    const T common = kCentres ? dot_of(dy, gamma, c.cols) / T(c.cols) : 0;
    T along = 0;
    for (int64_t j = 0; j < c.cols; ++j) along += dy[j] * gamma[j] * ((x[j] - row.mean) * scale);
    along /= T(c.cols);
    for (int64_t j = 0; j < c.cols; ++j) {
      const T z = (x[j] - row.mean) * scale;
      c.dx[0][first + j] = scale * (dy[j] * gamma[j] - common - z * along);
      c.dx[1][j] += dy[j] * z;
      if (kCentres) c.dx[2][j] += dy[j];
    }
  }
}

template <class T>
void matmul(const Call<T>& c) {
  std::fill_n(c.dy == nullptr ? c.y : c.dx[1], (c.dy == nullptr ? c.rows : kDepth) * c.cols, 0);
  for (int64_t r = 0; r < c.rows; ++r) {
    for (int64_t p = 0; p < kDepth; ++p) {
      const T a = c.x[0][r * kDepth + p], *b = c.x[1] + p * c.cols;
      if (c.dy == nullptr) {
        for (int64_t j = 0; j < c.cols; ++j) c.y[r * c.cols + j] += a * b[j];
        continue;
      }
      c.dx[0][r * kDepth + p] = dot_of(c.dy + r * c.cols, b, c.cols);
      for (int64_t j = 0; j < c.cols; ++j) c.dx[1][p * c.cols + j] += a * c.dy[r * c.cols + j];
    }
  }
}

template <class T>
void biased_gelu(const Call<T>& c) {
  if (c.dy != nullptr) std::fill_n(c.dx[1], c.cols, 0);
  for (int64_t first = 0; first < c.size(); first += c.cols) {
    for (int64_t j = 0; j < c.cols; ++j) {
      const T x = c.x[0][first + j] + c.x[1][j];
      if (c.dy == nullptr) c.y[first + j] = x * normal_cdf(x);
      if (c.dy != nullptr) c.dx[1][j] += c.dx[0][first + j] = c.dy[first + j] * gelu_slope(x);
    }
  }
}

// `op` of the sum of the first two inputs, with the third as its second.
template <class T, void (*kOp)(const Call<T>&)>
void of_sum(const Call<T>& c) {
  static std::vector<T> added;
  added.resize(c.size());
  for (int64_t i = 0; i < c.size(); ++i) added[i] = c.x[0][i] + c.x[1][i];
  kOp({c.rows, c.cols, {added.data(), c.x[2]}, c.y, c.dy, {c.dx[0], c.dx[2]}});
  if (c.dy != nullptr) std::copy_n(c.dx[0], c.size(), c.dx[1]);
}

enum class Size : uint8_t { none, all, rows, cols, left, right };

constexpr int64_t count_of(Size size, int64_t rows, int64_t cols) {
  const int64_t counts[] = {0, rows * cols, rows, cols, rows * kDepth, kDepth * cols};
  return counts[static_cast<int>(size)];
}

template <class T>
struct Op {
  const char* name;
  void (*run)(const Call<T>&);
  Size inputs[3];
  const char* fixed_attrs = nullptr;
  Size output = Size::all;
  const char* formula = nullptr;
};

template <class T>
constexpr Op<T> kOps[] = {
    {"tanh", tanh<T>, {Size::all}},
    {"gelu", gelu<T>, {Size::all}},
    {"mul", mul<T>, {Size::all, Size::all}},
    {"huber", huber<T>, {Size::all, Size::all}, "delta"},
    {"sum", sum<T>, {Size::all}, nullptr, Size::rows},
    {"var", var<T>, {Size::all}, "correction", Size::rows},
    {"cumsum", cumsum<T>, {Size::all}, "reverse exclusive"},
    {"softmax", softmax<T>, {Size::all}},
    {"log_softmax", log_softmax<T>, {Size::all}},
    {"layer_norm", norm<T, true>, {Size::all, Size::cols, Size::cols}, "eps"},
    {"rms_norm", norm<T, false>, {Size::all, Size::cols}, "eps"},
    {"matmul", matmul<T>, {Size::left, Size::right}},
    {"biased_gelu",
     biased_gelu<T>,
     {Size::all, Size::cols},
     nullptr,
     Size::all,
     "y[rows,cols] = gelu(x[rows,cols] + b[cols])"},
    {"masked_softmax",
     of_sum<T, softmax<T>>,
     {Size::all, Size::all},
     nullptr,
     Size::all,
     "y[rows,cols] = softmax(x[rows,cols] + mask[rows,cols], axis=cols)"},
    {"residual_norm",
     of_sum<T, norm<T, false>>,
     {Size::all, Size::all, Size::cols},
     nullptr,
     Size::all,
     "y[rows,cols] = rms_norm(x[rows,cols] + res[rows,cols], g[cols], eps=1e-5)"},
};

}  // namespace plain
