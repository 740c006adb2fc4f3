#pragma once

#include <string>

#include "run/channel.h"
#include "run/direct_caller.h"
#include "run/loaded_target.h"

// The far side of an IsolatedCaller: a process that does nothing but call a target.
namespace kerf {

// The kinds of message. Bodies are in wire form, but for the last two.
namespace server_message {
constexpr char kLoad = 'L';         // to a new server: TargetSpec
constexpr char kDescription = 'D';  // from it: TargetInfo
constexpr char kSelect = 'K';       // to it: kernel number, pinned settings
constexpr char kReady = 'R';        // from it, once it can be called
constexpr char kCall = 'C';         // to it: Case, CallOptions
constexpr char kOutcome = 'O';      // from it: Outcome
constexpr char kStrayAccess = 'S';  // from it, as it dies: the bytes of a StrayAccess
constexpr char kError = 'E';        // from it: why the target does not load
}  // namespace server_message

// Answers calls through `caller`, which ends in `direct`, until another kind of message comes.
// False if the channel has closed instead.
bool answer_calls(const DirectCaller& direct, Caller& caller, const Channel& channel);

// Lets a kernel be selected, and answers its calls until the channel closes.
void serve(LoadedTarget& target, const Channel& channel);

// Replaces this process with a new run of the program, which loads a target and serves it.
void exec_server(const Channel& channel);

// The first thing that main() calls. It does not return if exec_server() started this process.
void serve_if_asked(int argc, char** argv);

}  // namespace kerf
