#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kerf/plugin.h"
#include "signature/conventions.h"

namespace kerf {

// One implementation of one op in one dtype.
struct KernelInfo {
  std::string name;
  std::string op;
  DType dtype = DType::f32;
  bool has_backward = false;
  bool valid_inputs_only = false;
  std::string settings;  // as declared: "max.nan=ignore accumulate=native"
};

struct TargetInfo {
  std::string name;  // as the user typed it
  std::string version;
  std::vector<KernelInfo> kernels;
};

void describe(auto& wire, KernelInfo& k) {
  wire(k.name, k.op, k.dtype, k.has_backward, k.valid_inputs_only, k.settings);
}
void describe(auto& wire, TargetInfo& t) { wire(t.name, t.version, t.kernels); }

enum class Pass : uint8_t { forward, backward };

// The code under test, loaded into this process.
class Target {
 public:
  Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  virtual const TargetInfo& info() const = 0;
  // `kernel` is a position in info().kernels. The status is a KerfStatus, unless the kernel errs.
  virtual int invoke(size_t kernel, Pass pass, KerfCall& call) = 0;
};

// Loads and so runs the target's code. Throws Error.
std::unique_ptr<Target> open_target(const std::string& name);

struct BuiltInTarget {
  std::string name;
  std::string description;
};
const std::vector<BuiltInTarget>& built_in_targets();
// True for "faulty" and for "faulty:NAME".
bool is_built_in(const std::string& name);

}  // namespace kerf
