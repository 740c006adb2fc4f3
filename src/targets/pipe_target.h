#pragma once

#include <memory>
#include <string>
#include <vector>

#include "targets/target.h"

namespace kerf {

struct AdapterCommand {
  std::vector<std::string> words;
  std::string remedy;  // for when the program is not found
};

// A program that speaks the pipe protocol. When it dies in a call, the calling process dies the
// same way, so that it is supervised like a library.
std::unique_ptr<Target> open_pipe(const TargetSpec& spec, AdapterCommand command,
                                  const FindSignature& find_signature);

}  // namespace kerf
