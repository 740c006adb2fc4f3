#include "targets/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "numeric/error.h"
#include "targets/plugin_target.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

// The plugins lie beside kerf, or one folder up from a fuzzer or a test.
fs::path built_in_path(const std::string& name) {
  const fs::path home = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& folder : {home / "plugins", home.parent_path() / "plugins"}) {
    if (fs::exists(folder / (name + ".so"))) return folder / (name + ".so");
  }
  throw Error(fmt::format("the target '{}' is missing from {}; build kerf again", name,
                          (home / "plugins").string()));
}

}  // namespace

const std::vector<BuiltInTarget>& built_in_targets() {
  static const std::vector<BuiltInTarget> targets = {
      {"reference", "kerf's correct kernels"},
      {"faulty", "kernels with planted faults; faulty:NAME picks one"},
      {"eigen", "Eigen's array functions, reductions and product, as shipped"},
      {"libm", "the C library's functions"},
  };
  return targets;
}

bool is_built_in(const std::string& name) {
  const std::vector<BuiltInTarget>& targets = built_in_targets();
  return std::any_of(targets.begin(), targets.end(), [&](const BuiltInTarget& target) {
    return target.name == name.substr(0, name.find(':'));
  });
}

std::unique_ptr<Target> open_target(const std::string& name) {
  std::error_code ignored;
  const bool whole_path = !is_built_in(name) && fs::exists(name, ignored);
  const size_t colon = whole_path ? std::string::npos : name.rfind(':');
  const std::string library = name.substr(0, colon);
  const std::string kernel = colon == std::string::npos ? "" : name.substr(colon + 1);
  if (is_built_in(name)) return open_plugin(name, built_in_path(library), kernel);

  if (library.find('/') == std::string::npos && library.find(".so") == std::string::npos) {
    std::vector<std::string> choices;
    for (const BuiltInTarget& target : built_in_targets()) choices.push_back(target.name);
    choices.emplace_back("or give a plugin's path, such as ./libmine.so");
    throw unknown_name("target", library, choices);
  }
  if (!fs::exists(library, ignored)) {
    throw Error(
        fmt::format("cannot load {}: there is no such file; check the path", printable(library)));
  }
  return open_plugin(name, fs::absolute(library), kernel);
}

}  // namespace kerf
