#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "numeric/float_format.h"

namespace kerf {

// The shortest decimal that reads back as this number of the format; or inf, -inf or nan.
std::string shortest_text(double value, const FloatFormat& format);

// With at most `digits` significant digits and no padding in the exponent: 6e-7.
std::string rounded_text(double value, int digits);

// Decimals, hex floats, inf, infinity and nan, in any letter case and any locale.
std::optional<double> parse_real(std::string_view text);
std::optional<int64_t> parse_integer(std::string_view text);

}  // namespace kerf
