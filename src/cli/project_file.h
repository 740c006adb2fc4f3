#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/files.h"

// kerf.toml, whose keys are the options of `kerf fuzz`.
namespace kerf {

constexpr int kProjectFormat = 1;

// Values by flag. A switch has one, which is empty.
using Options = std::map<std::string, std::vector<std::string>>;

struct ProjectTarget {
  std::string name;  // unique, and fit for a folder
  std::string target;
  std::string against;  // for a diff
  Options options;
};

struct Project {
  Options shared;
  std::vector<ProjectTarget> targets;
};

// `flags` are the options that there are. Throws Error, which gives the line.
Project parse_project(std::string_view bytes, const std::vector<std::string>& flags);
Project read_project(const Path& path, const std::vector<std::string>& flags);

// The folder for reports that a file names, even one that has mistakes.
std::optional<std::string> out_named_in(const Path& path);

}  // namespace kerf
