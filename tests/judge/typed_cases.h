#pragma once

#include <fmt/format.h>

#include "store/case_file.h"
#include "support/judging.h"

namespace kerf::test {

// As typed(), for a formula.
inline Case defined(const std::string& formula, const std::string& inputs,
                    DType dtype = DType::f32) {
  const std::string text = fmt::format(R"({{"define": "{}", "dtype": "{}", "inputs": {{{}}}}})",
                                       formula, name_of(dtype), inputs);
  return parse_case(text).last();
}

// "[[1, 1, 1]]"
inline std::string row_of(const std::string& value, int count) {
  std::string row = "[[" + value;
  for (int i = 1; i < count; ++i) row += ", " + value;
  return row + "]]";
}

}  // namespace kerf::test
