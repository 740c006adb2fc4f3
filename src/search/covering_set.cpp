#include "search/covering_set.h"

#include <algorithm>

#include "generate/edge_walk.h"
#include "judge/judge.h"
#include "plan/warm_up.h"
#include "signature/structure.h"
#include "tensor/wire.h"
#include "triage/buckets.h"

namespace kerf {
namespace {

// Beyond these, a case of the walk is only run if it is of a new class.
constexpr uint64_t kWalkedForCode = 1500;
// A case that takes longer does not belong in a regression suite.
constexpr double kSlowestKept = 0.25;

int64_t length_class(int64_t size) {
  if (size < 2) return size;
  return 2 + (size % 8 == 0 ? 1 : 0) + (size > 8 ? 2 : 0) + (size > 256 ? 2 : 0);
}

std::vector<uint64_t> edge_classes(const Kernel& kernel, const Case& c) {
  const Op& op = *kernel.op;
  std::vector<uint64_t> classes;
  // The top bit keeps these apart from the numbers of code edges.
  const auto add = [&](const auto&... parts) {
    classes.push_back(stable_hash(to_wire(parts...)) | 1ULL << 63U);
  };
  const Validity validity = validity_of(op, c, kernel.choices.front());
  add('v', validity.demand, std::string(validity.kind));
  if (validity.demand >= Demand::refuse) return classes;
  const Sizes sizes = sizes_of(op, c);
  for (size_t dim = 0; dim < sizes.size(); ++dim) add('d', dim, length_class(sizes[dim]));
  for (size_t operand = 0; operand < c.operands.size(); ++operand) {
    const Tensor& tensor = c.operands[operand];
    if (op.operand(operand).role != Role::value) continue;
    std::set<std::pair<ValueClasses, bool>> kinds;
    for (int64_t i = 0; i < tensor.size(); ++i)
      kinds.emplace(classify_element(tensor, i), tensor.real(i) == 0);
    // Among other values, and filling a tensor of several.
    for (const auto& [kind, zero] : kinds) {
      if (tensor.size() > 1 || tensor.shape().rank() == 0)
        add('x', operand, kind, zero, kinds.size() == 1);
    }
  }
  return classes;
}

std::vector<Case> kept_by_libfuzzer(const Plan& plan, size_t task) {
  std::vector<Path> paths;
  std::error_code never_ran;
  for (unsigned worker = 0; worker < plan.jobs; ++worker) {
    for (const auto& unit :
         std::filesystem::directory_iterator(plan.units_folder(worker, task), never_ran)) {
      paths.push_back(unit.path());
    }
  }
  std::sort(paths.begin(), paths.end());
  std::vector<Case> cases;
  for (const Path& path : paths) {
    if (const std::optional<SavedCase> saved = decode_case(read_file(path)))
      cases.push_back(saved->last());
  }
  return cases;
}

}  // namespace

Cover::Cover(const Task& task, double timeout)
    : kernel_(task.kernel), caller_(task.kernel, timeout) {
  warm_up(task.space, caller_);
  caller_.set_startup(caller_.startup().value_or(0));
}

bool Cover::has_new_classes(const Case& c) const {
  const std::vector<uint64_t> classes = edge_classes(kernel_, c);
  return std::any_of(classes.begin(), classes.end(),
                     [&](uint64_t id) { return !reached_.contains(id); });
}

Cover::Effect Cover::offer(const Case& c) {
  const Outcome outcome = caller_.call(c, {.coverage = true});
  if (outcome.status == Status::crashed || outcome.status == Status::hung) return Effect::fails;
  if (outcome.status == Status::unsupported) return Effect::unsupported;
  std::vector<uint64_t> reach = edge_classes(kernel_, c);
  reach.insert(reach.end(), outcome.coverage.begin(), outcome.coverage.end());
  sees_code_ |= !outcome.coverage.empty();
  if (judge(kernel_, c, caller_, Scrutiny::screen).verdict) return Effect::fails;
  const size_t before = reached_.size();
  reached_.insert(reach.begin(), reach.end());
  return reached_.size() > before ? Effect::widens : Effect::nothing_new;
}

CoveringSet covering_set(const Plan& plan, size_t task, double deadline) {
  const Kernel& kernel = plan.tasks[task].kernel;
  const Space& space = plan.tasks[task].space;
  const EdgeWalk walk(space);
  const std::vector<Case> units = kept_by_libfuzzer(plan, task);
  const auto candidate = [&](uint64_t i) {
    return i < walk.size() ? walk.at(i) : units[i - walk.size()];
  };

  std::vector<std::pair<double, uint64_t>> smallest_first;
  for (uint64_t i = 0; i < walk.size() + units.size(); ++i) {
    const Sizes sizes = i < walk.size() ? walk.sizes_at(i) : sizes_of(space.op, candidate(i));
    smallest_first.emplace_back(footprint(space.op, sizes), i);
  }
  std::sort(smallest_first.begin(), smallest_first.end());

  Cover cover(plan.tasks[task], std::min(plan.timeout, kSlowestKept));
  std::set<uint64_t> failing_kinds;
  std::vector<Case> chosen;
  for (const auto& [size, i] : smallest_first) {
    if (now_seconds() >= deadline) break;
    Case c = candidate(i);
    const bool for_code = i < kWalkedForCode || i >= walk.size();
    if (!space.admits(c) || !(for_code || cover.has_new_classes(c))) continue;
    const uint64_t kind = input_key(kernel, c);
    if (failing_kinds.contains(kind)) continue;
    const Cover::Effect effect = cover.offer(c);
    if (effect == Cover::Effect::fails) failing_kinds.insert(kind);
    if (effect == Cover::Effect::widens) chosen.push_back(std::move(c));
  }
  return {std::move(chosen), cover.sees_code()};
}

}  // namespace kerf
