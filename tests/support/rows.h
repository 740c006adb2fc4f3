#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "generate/rng.h"
#include "numeric/arithmetic.h"

// Rows of f32 numbers, for holding honest algorithms against the oracle's primitives.
namespace kerf::test {

using Row = std::vector<float>;
using Floats = std::span<const float>;

inline const auto kStoredInUpTo32Bits = testing::Values(DType::f32, DType::f16, DType::bf16);

inline std::string dtype_name(const testing::TestParamInfo<DType>& info) {
  return std::string(name_of(info.param));
}

// offset + scale · noise, in numbers of the dtype.
inline Row noisy_row(Rng& rng, DType dtype, int64_t length, double scale = 1, double offset = 0) {
  Row row(length);
  for (float& x : row) x = static_cast<float>(format_of(dtype).round(offset + scale * rng.bell()));
  return row;
}

// Short and long, narrow and wide, offset and not; some ascending, which is the online worst case.
inline std::vector<Row> assorted_rows(DType dtype, uint64_t seed = 1) {
  Rng rng(seed);
  std::vector<Row> rows;
  for (const int64_t length : {1, 2, 3, 8, 9, 33, 257, 1500}) {
    for (const double scale : {0x1p-9, 1.0, 30.0}) {
      for (const double offset : {0.0, 3.0, -1000.0}) {
        rows.push_back(noisy_row(rng, dtype, length, scale, offset));
        rows.push_back(noisy_row(rng, dtype, length, scale, offset));
        std::sort(rows.back().begin(), rows.back().end());
      }
    }
  }
  return rows;
}

inline Bounds<double> exact_bounds(Floats row) {
  Bounds<double> bounds;
  for (const float x : row) bounds.push_back(Bound<double>::exact(x));
  return bounds;
}

// Whether the bound holds a result once both have been stored in the dtype.
inline testing::AssertionResult admits(const Bound<double>& bound, double result,
                                       DType dtype = DType::f32) {
  const FloatFormat& format = format_of(dtype);
  const double stored = format.round(result);
  const bool inside = std::isnan(result)
                          ? bound.may_nan
                          : format.round(bound.lo) <= stored && stored <= format.round(bound.hi);
  if (inside) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << result << " against [" << bound.lo << ", " << bound.hi << "]";
}

}  // namespace kerf::test
