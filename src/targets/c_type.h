#pragma once

#include <cstdint>
#include <string_view>

#include "numeric/dtype.h"

namespace kerf {

// The type of a value that a C function is passed or returns.
struct CType {
  enum class Kind : uint8_t { real, signed_integer, unsigned_integer, pointer };

  std::string_view name;      // in --args
  std::string_view spelling;  // in C
  Kind kind;
  size_t size;
  DType format = DType::f64;  // of a real

  bool is_real() const { return kind == Kind::real; }
  bool holds(int64_t integer) const;
};

// By name or by spelling. Throws Error.
const CType& find_c_type(std::string_view name);
const CType& c_type_of(DType dtype);

}  // namespace kerf
