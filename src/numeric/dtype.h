#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "numeric/float_format.h"

namespace kerf {

// The numbers are stored in binary cases: add new ones at the end.
enum class DType : uint8_t { f16, bf16, f32, f64, i8, u8, i32, i64, boolean, f8e4m3, f8e5m2 };
constexpr int kNumDTypes = 11;

std::string_view name_of(DType dtype);
// Also takes NumPy's and torch's spellings, in any letter case. Throws Error.
DType parse_dtype(std::string_view name);

constexpr bool is_float8(DType dtype) { return dtype >= DType::f8e4m3; }
constexpr bool is_float(DType dtype) { return dtype <= DType::f64 || is_float8(dtype); }

// The floats that kernels compute in, and that have gradients.
constexpr bool is_wide_float(DType dtype) { return dtype <= DType::f64; }

constexpr size_t size_of(DType dtype) {
  constexpr size_t kSizes[kNumDTypes] = {2, 2, 4, 8, 1, 1, 4, 8, 1, 1, 1};
  return kSizes[static_cast<size_t>(dtype)];
}

// Integers get f64's format, which no bound on them uses.
constexpr const FloatFormat& format_of(DType dtype) {
  if (is_float8(dtype)) return dtype == DType::f8e4m3 ? kFloat8E4M3 : kFloat8E5M2;
  if (dtype == DType::f16) return kHalf;
  if (dtype == DType::bf16) return kBrainFloat;
  return dtype == DType::f32 ? kSingle : kDouble;
}

int64_t lowest_integer(DType dtype);
int64_t highest_integer(DType dtype);
// The integer of this dtype that has the low bits of `bits`.
int64_t wrap_integer(DType dtype, uint64_t bits);

// Without the 8-bit floats, which few ops take.
std::vector<DType> float_dtypes();
std::vector<DType> numeric_dtypes();

}  // namespace kerf
