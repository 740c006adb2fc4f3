#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "numeric/dtype.h"
#include "numeric/error.h"
#include "numeric/number_text.h"

// Reads what a tracer has written. A saved case holds the same, so none of it is trusted. These
// throw Error, or the library's exception.
namespace kerf::traced {

using Document = nlohmann::json;

// Printing and copying recurse as deep as a document nests.
inline Document parsed(std::string_view text) {
  static constexpr int kDeepest = 64;
  return Document::parse(text, [](int depth, Document::parse_event_t, const Document&) {
    if (depth > kDeepest) throw Error(fmt::format("it is more than {} levels deep", kDeepest));
    return true;
  });
}

// A key that is mistyped, or from a later release, may change what is right.
inline void allow_only(const Document& object, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : object.get_ref<const Document::object_t&>()) {
    if (std::ranges::find(keys, key) == keys.end())
      throw unknown_name("key", key, {keys.begin(), keys.end()});
  }
}

inline const Document::array_t& list_in(const Document& object, const char* key) {
  static const Document::array_t none;
  const auto found = object.find(key);
  return found == object.end() ? none : found->get_ref<const Document::array_t&>();
}

inline int64_t whole_number(const Document& value, int64_t least, int64_t most) {
  if (value.is_number_integer() && value >= least && value <= most) return value.get<int64_t>();
  throw Error(fmt::format("expected a whole number from {} to {}", least, most));
}

// JSON has no inf and no NaN, so those are strings.
inline double real_number(const Document& value) {
  if (!value.is_string()) return value.get<double>();
  if (const std::optional<double> number = parse_real(value.get<std::string>())) return *number;
  throw Error("expected a number");
}

inline std::optional<DType> dtype_in(const Document& object) {
  const auto found = object.find("dtype");
  if (found == object.end()) return std::nullopt;
  return parse_dtype(found->get<std::string>());
}

}  // namespace kerf::traced
