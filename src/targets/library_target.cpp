#include "targets/library_target.h"

#include <fmt/format.h>

#include <filesystem>

#include "numeric/error.h"
#include "targets/plugin_target.h"

namespace kerf {

const std::vector<TargetOption>& library_options() {
  static const std::vector<TargetOption> options;
  return options;
}

std::unique_ptr<Target> open_library(const TargetSpec& spec,
                                     const FindSignature& /*find_signature*/) {
  std::error_code ignored;
  const std::string& name = spec.name;
  const size_t colon = std::filesystem::exists(name, ignored) ? std::string::npos : name.rfind(':');
  const std::string library = name.substr(0, colon);
  if (!std::filesystem::exists(library, ignored)) {
    throw Error(
        fmt::format("cannot load {}: there is no such file; check the path", printable(library)));
  }
  return open_plugin(spec, std::filesystem::absolute(library),
                     colon == std::string::npos ? "" : name.substr(colon + 1));
}

}  // namespace kerf
