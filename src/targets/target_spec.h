#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "signature/signature.h"

namespace kerf {

// A command-line option that says how to load or call a target.
struct TargetOption {
  std::string flag;     // "--python"
  std::string value;    // its name in the help; empty for a switch
  std::string meaning;  // for the help
  bool repeatable = false;
};

// A target as the command line gives it.
struct TargetSpec {
  struct Given {
    std::string flag, value;
  };

  std::string name;
  std::vector<Given> options;
  // The ops and dtypes that were asked for, for targets that do not list their own.
  std::vector<std::string> ops;
  std::vector<DType> dtypes;

  std::vector<std::string> all(std::string_view flag) const {
    std::vector<std::string> values;
    for (const Given& given : options) {
      if (given.flag == flag) values.push_back(given.value);
    }
    return values;
  }
  std::optional<std::string> option(std::string_view flag) const {
    const std::vector<std::string> values = all(flag);
    return values.empty() ? std::nullopt : std::optional(values.back());
  }
};

void describe(auto& wire, TargetSpec::Given& g) { wire(g.flag, g.value); }
void describe(auto& wire, TargetSpec& s) { wire(s.name, s.options, s.ops, s.dtypes); }

// An op's signature by its name, which targets get from above. Throws Error.
using FindSignature = std::function<const Signature&(std::string_view)>;

}  // namespace kerf
