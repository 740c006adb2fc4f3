#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "generate/shape_pool.h"
#include "generate/space.h"
#include "store/files.h"
#include "store/known_rules.h"
#include "store/run_result.h"

namespace kerf {

constexpr uint64_t kDefaultSeed = 1;
constexpr double kDefaultTimeout = 10;

// Earlier calls, if a failure needs any, and then the case.
using Calls = std::vector<Case>;

class Sweep;

// One kernel to search.
struct Task {
  explicit Task(Kernel of, std::optional<int64_t> max_elements = std::nullopt)
      : kernel(std::move(of)),
        space(*kernel.op, kernel.dtype(), kernel.settings, kernel.fixed_attributes()) {
    const bool long_rows = kernel.op->long_sums || kernel.op->distribution != nullptr;
    space.max_elements = max_elements.value_or(long_rows ? kLongSumElements : kDefaultMaxElements);
    space.random_elements = max_elements.value_or(kDefaultMaxElements);
    space.any_rank = kernel.info.any_rank;
    space.strided = kernel.info.strided;
    space.gradients = kernel.has_gradient();
    space.valid_inputs_only = kernel.info.valid_inputs_only;
    for (const std::string& name : kernel.info.calling.fixed_attributes) space.pin_default(name);
    if (!space.any_rank && kernel.op->axis_operand >= 0) space.pin_default("axis");
    space.require(kernel.requirements);
    if (kernel.info.compiles_per_shape) space.pool = shape_pool(space);
  }

  // Saved calls, in a form that the kernel takes.
  Calls adapted(Calls calls) const {
    for (Case& c : calls) c = space.adapted(std::move(c));
    return calls;
  }

  // Adds them to `saved`, unless the kernel cannot be asked for them.
  bool replays(const Calls& calls, Flakiness flaky = {}) {
    if (calls.back().op != kernel.op->name || calls.back().dtype != kernel.dtype()) return false;
    Calls taken = adapted(calls);
    if (!space.keeps_pins(taken.back()) || !space.sendable(taken.back())) return false;
    if (flaky.in_calls) tries[saved.size()] = flaky.tries_to_fail();
    saved.push_back(std::move(taken));
    return true;
  }

  Kernel kernel;
  Space space;
  std::vector<Calls> saved;          // replayed before anything else, whatever the budget
  std::map<size_t, uint64_t> tries;  // for those of them that are flaky
  KnownRules known;
  std::shared_ptr<const Sweep> sweep;  // for Engine::sweep
};

struct Plan {
  TargetInfo target;
  std::optional<TargetInfo> second_target;  // in a diff
  std::vector<Task> tasks;
  std::vector<Engine> engines;  // besides Engine::corpus
  // The budget of the whole search. Start-up and shrinking do not count.
  double seconds = 0;
  std::optional<uint64_t> runs;  // instead of seconds
  uint64_t seed = kDefaultSeed;
  unsigned jobs = 1;
  Shard shard;
  std::vector<KnownEntry> known;
  std::optional<Severity> stop_at;   // the first new finding of at least this severity
  double timeout = kDefaultTimeout;  // for one call
  Path scratch;                      // an empty folder

  // Where libFuzzer keeps the inputs that one worker found worth keeping.
  Path units_folder(unsigned worker, size_t task) const {
    return scratch / (std::to_string(worker) + "-" + std::to_string(task));
  }
};

}  // namespace kerf
