#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string>

#include "numeric/error.h"

namespace kerf {

inline std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

// One of kerf's own files. They lie beside kerf, which is one folder up from a fuzzer or a test.
inline std::string installed_file(const std::string& relative) {
  const std::filesystem::path home = program_folder();
  for (const std::filesystem::path& folder : {home, home.parent_path()}) {
    if (std::filesystem::exists(folder / relative)) return folder / relative;
  }
  throw Error(
      fmt::format("{} is missing; build kerf again", printable((home / relative).string())));
}

}  // namespace kerf
