#include "cli/definition.h"
#include "cli/judged_run.h"
#include "cli/options.h"
#include "cli/pairing.h"
#include "run/isolated_caller.h"

namespace kerf {

int diff_command(const Arguments& arguments) {
  Plan plan = budget_plan(arguments);
  if (needs_reference(arguments)) {
    const Referenced loaded = load_with_reference(arguments);
    plan.target = loaded.target;
    plan.second_target = loaded.reference;
    add_tasks(plan, loaded.kernels, arguments);
    return run_search(std::move(plan), arguments);
  }
  const auto [first, second] = target_pair(arguments);
  plan.target = inspect_target(first);
  const TargetInfo& other = plan.second_target.emplace(inspect_target(second));
  add_tasks(plan,
            pair_kernels(select_kernels(plan.target, arguments), select_kernels(other, arguments)),
            arguments);
  return run_search(std::move(plan), arguments);
}

}  // namespace kerf
