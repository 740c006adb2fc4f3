#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "targets/adapter_link.h"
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

// How an adapter ended: by a signal, or else with a status.
struct AdapterEnd {
  int signal = 0;
  int status = 1;
  std::string rubbish;  // what it said in place of a reply, if that was its end
};

// The same for an adapter that `connect` reaches. `end_like` must not return.
std::unique_ptr<Target> open_link(const TargetSpec& spec,
                                  std::function<std::unique_ptr<AdapterLink>()> connect,
                                  void (*end_like)(const AdapterEnd&),
                                  const FindSignature& find_signature);

}  // namespace kerf
