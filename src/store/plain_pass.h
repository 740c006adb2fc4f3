#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "store/json_text.h"

namespace kerf {

// A case of plain numbers that a faulty kernel got right. It is long, so only its outline is kept.
struct PlainPass {
  enum class Values : uint8_t { positive, mixed, negative, large, small };
  static constexpr std::array<std::string_view, 5> kValueNames = {"positive", "mixed", "negative",
                                                                  "large", "small"};
  struct Size {
    std::string name;
    int64_t length = 0;
  };

  Values values = Values::positive;
  std::vector<Size> sizes;

  // "mixed numbers with rows = 3, cols = 1031"
  std::string text() const;
};

void describe(auto& wire, PlainPass::Size& s) { wire(s.name, s.length); }
void describe(auto& wire, PlainPass& p) { wire(p.values, p.sizes); }

Json plain_pass_json(const PlainPass& pass);
// Throws Error.
PlainPass parse_plain_pass(const Json& json);

}  // namespace kerf
