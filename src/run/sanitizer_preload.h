#pragma once

#include <string>
#include <vector>

namespace kerf {

// If a target is a user's library, runs this program again and does not return: with the runtime
// of the library's sanitizer preloaded, or else with glibc's heap checks. Either has to be there
// from the start of a process, and workers are forks of this one. Throws Error.
void restart_with_sanitizers(std::vector<std::string> targets, char** argv);

// What `ldd -r` would say: the libraries that it needs, and the symbols that none of them has. The
// loader runs none of their code for this.
std::string loader_listing(const std::string& library);

}  // namespace kerf
