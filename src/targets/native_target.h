#pragma once

#include <memory>
#include <string>
#include <vector>

#include "targets/target.h"

// The built-in targets that stand for a native library, of which --library picks a build.
namespace kerf {

inline constexpr const char* kLibraryFlag = "--library";

const std::vector<BuiltInTarget>& native_targets();
// True for "sleef" and for "sleef:KERNEL".
bool is_native(const std::string& name);
std::unique_ptr<Target> open_native(const TargetSpec& spec, const std::string& only_kernel);

// What open_native loads. Without an adapter, the library is a plugin.
struct NativeFiles {
  std::string library, adapter;
};
NativeFiles native_files(const TargetSpec& spec);

}  // namespace kerf
