#include "store/plain_pass.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "numeric/error.h"
#include "numeric/spelling.h"
#include "store/json_count.h"

namespace kerf {

std::string PlainPass::text() const {
  std::vector<std::string> parts;
  parts.reserve(sizes.size());
  for (const Size& size : sizes)
    parts.push_back(fmt::format("{} = {}", printable(size.name), size.length));
  return fmt::format("{} numbers with {}", kValueNames[static_cast<size_t>(values)],
                     fmt::join(parts, ", "));
}

Json plain_pass_json(const PlainPass& pass) {
  Json json{{"values", PlainPass::kValueNames[static_cast<size_t>(pass.values)]},
            {"sizes", Json::object()}};
  for (const PlainPass::Size& size : pass.sizes) json["sizes"][size.name] = size.length;
  return json;
}

PlainPass parse_plain_pass(const Json& json) {
  check_keys(json, "a plain pass", {"values", "sizes"});
  if (!json.contains("values") || !json.contains("sizes") || !json["sizes"].is_object())
    throw Error(R"(a plain pass is written {"values": "mixed", "sizes": {"n": 64}})");
  const auto& names = PlainPass::kValueNames;
  const std::string name = string_of(json["values"], "values");
  const auto* found = std::ranges::find(names, normalised(name));
  if (found == names.end())
    throw unknown_name("kind of values", name, {names.begin(), names.end()});
  PlainPass pass{static_cast<PlainPass::Values>(found - names.begin())};
  for (const auto& size : json["sizes"].items()) {
    const std::optional<uint64_t> length = count_in(size.value());
    if (!length || *length > INT64_MAX)
      throw Error(fmt::format("the size {} is not a whole number", printable(size.key())));
    pass.sizes.push_back({size.key(), static_cast<int64_t>(*length)});
  }
  return pass;
}

}  // namespace kerf
