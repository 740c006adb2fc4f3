#include "export/program_text.h"

#include <fmt/format.h>

#include <cmath>

#include "numeric/number_text.h"

namespace kerf {

std::string ascii_line(std::string_view text) {
  constexpr std::string_view kPlusOrMinus = "±";
  std::string line;
  while (!text.empty()) {
    const bool sign = text.starts_with(kPlusOrMinus);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (byte >= ' ' && byte <= '~') {
      line += text[0];
    } else {
      line += sign ? "+/-" : fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(sign ? kPlusOrMinus.size() : 1);
  }
  return line;
}

std::vector<Run> runs_of(int64_t size, int64_t shortest,
                         const std::function<std::string(int64_t)>& text_of) {
  std::vector<Run> all;
  for (int64_t i = 0; i < size; ++i) {
    std::string text = text_of(i);
    if (all.empty() || all.back().text != text) all.push_back({std::move(text), 0});
    ++all.back().count;
  }
  std::vector<Run> runs;
  for (const Run& run : all) {
    const bool abridged = run.count >= shortest;
    runs.insert(runs.end(), abridged ? 1 : run.count, {run.text, abridged ? run.count : 1});
  }
  return runs;
}

std::vector<long double> bound_numbers(const Acceptable& element) {
  std::vector<long double> numbers = {element.right};
  for (const Acceptable::Interval& interval : element.intervals)
    numbers.insert(numbers.end(), {interval.low, interval.high});
  if (element.nan) numbers.insert(numbers.end(), {kNaN, kNaN});
  return numbers;
}

std::string real_literal(double value, const FloatFormat& format) {
  const std::string text = shortest_text(value, format);
  return std::isfinite(value) && text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

bool has_unusual_nan(const Tensor& tensor) {
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.is_unusual_nan(i)) return true;
  }
  return false;
}

}  // namespace kerf
