#include "numeric/dtype.h"

#include <array>
#include <limits>
#include <string>

#include <fmt/ranges.h>
#include "numeric/error.h"
#include "numeric/number_text.h"
#include "numeric/spelling.h"

namespace kerf {
namespace {

constexpr std::array<std::array<std::string_view, 4>, kNumDTypes> kSpellings = {{
    {"f16", "float16", "fp16", "half"},
    {"bf16", "bfloat16"},
    {"f32", "float32", "fp32", "float"},
    {"f64", "float64", "fp64", "double"},
    {"i8", "int8"},
    {"u8", "uint8"},
    {"i32", "int32"},
    {"i64", "int64"},
    {"bool", "boolean"},
    {"f8e4m3", "float8_e4m3fn", "fp8_e4m3", "e4m3"},
    {"f8e5m2", "float8_e5m2", "fp8_e5m2", "e5m2"},
}};

}  // namespace

std::string_view name_of(DType dtype) { return kSpellings[static_cast<size_t>(dtype)][0]; }

std::optional<DType> lookup_dtype(std::string_view name) {
  // Without a module, as in torch.float16.
  const std::string lowered = normalised(name.substr(name.rfind('.') + 1));
  for (size_t i = 0; i < kSpellings.size(); ++i) {
    for (const std::string_view spelling : kSpellings[i]) {
      if (!spelling.empty() && spelling == lowered) return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view name) {
  if (const std::optional<DType> dtype = lookup_dtype(name)) return *dtype;
  std::vector<std::string> names;
  names.reserve(kSpellings.size());
  for (const auto& spellings : kSpellings) names.emplace_back(spellings[0]);
  // i16 is no misspelling of f16.
  if (name.size() > 1 && (name[0] == 'i' || name[0] == 'u') && parse_integer(name.substr(1)))
    throw Error(fmt::format("kerf has no dtype {}; it has {}", name, fmt::join(names, ", ")));
  throw unknown_name("dtype", name, names);
}

int64_t lowest_integer(DType dtype) {
  return dtype == DType::u8 || dtype == DType::boolean ? 0 : -highest_integer(dtype) - 1;
}

int64_t highest_integer(DType dtype) {
  if (dtype == DType::boolean) return 1;
  if (dtype == DType::u8) return std::numeric_limits<uint8_t>::max();
  return std::numeric_limits<int64_t>::max() >> (64 - 8 * size_of(dtype));
}

int64_t wrap_integer(DType dtype, uint64_t bits) {
  if (dtype == DType::u8 || dtype == DType::boolean) return static_cast<uint8_t>(bits);
  const size_t unused = 64 - 8 * size_of(dtype);
  return static_cast<int64_t>(bits << unused) >> unused;
}

std::vector<DType> float_dtypes() { return {DType::f16, DType::bf16, DType::f32, DType::f64}; }

std::vector<DType> numeric_dtypes() {
  return {DType::f16, DType::bf16, DType::f32, DType::f64,
          DType::i8,  DType::u8,   DType::i32, DType::i64};
}

}  // namespace kerf
