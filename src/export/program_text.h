#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "export/reproducer.h"

// Pieces of text that exported programs share.
namespace kerf {

// With all but printable ASCII escaped, since languages differ on what ends a line.
std::string ascii_line(std::string_view text);

// Equal neighbours in a list.
struct Run {
  std::string text;
  int64_t count;
};
// Those shorter than `shortest` come as single items.
std::vector<Run> runs_of(int64_t size, int64_t shortest,
                         const std::function<std::string(int64_t)>& text_of);

// A list of the values, or of the bounds, of a tensor abridges this many equal items or more.
constexpr int64_t kShortestValueRun = 8;
constexpr int64_t kShortestBoundRun = 3;

// The right answer, and then the two ends of each interval. Two NaNs admit a NaN.
std::vector<long double> bound_numbers(const Acceptable& element);

// The shortest decimal that the format reads back, with a point or an exponent; or inf, -inf, nan.
std::string real_literal(double value, const FloatFormat& format);

bool has_unusual_nan(const Tensor& tensor);

}  // namespace kerf
