#pragma once

#include <cstdint>

#include "numeric/dtype.h"

namespace kerf {

// How often a 16-bit kernel rounds to its storage type.
enum class Rounding : uint8_t { once, op, step };

// What a correct kernel's arithmetic may lose. docs/judge.md derives each allowance.
struct Model {
  DType storage = DType::f32;
  Rounding rounding = Rounding::once;
  bool native_accumulator = false;
  double function_ulps = 8;

  // Each of these excuses one widely tolerated way of being wrong.
  bool flush = false;
  bool tail = false;
  bool overflow = false;
  bool conditioning = false;
  bool limit = false;

  // Scales every allowance. Just off 1, it covers the screen's own rounding errors.
  double scale = 1;

  // Library functions and f32 accumulators work in this format.
  const FloatFormat& working_format() const { return storage == DType::f64 ? kDouble : kSingle; }
  const FloatFormat& step_format() const {
    return rounding == Rounding::step ? format_of(storage) : working_format();
  }
  const FloatFormat& accumulator_format() const {
    return native_accumulator ? format_of(storage) : working_format();
  }

  bool operator==(const Model&) const = default;
};

}  // namespace kerf
