#pragma once

#include <string>
#include <vector>

#include "targets/descriptor.h"

namespace kerf {

struct LastWords {
  std::string text;                // ` after printing "bad tile size"`, or nothing
  std::vector<std::string> stack;  // Python's, if its faulthandler wrote one
};

// From the end of what a target that has died has printed.
LastWords last_words(const Descriptor& log);

}  // namespace kerf
