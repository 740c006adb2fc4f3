#include "plan/warm_up.h"

#include <algorithm>

#include "generate/assembly.h"
#include "generate/variation.h"
#include "signature/structure.h"

namespace kerf {
namespace {

void fill_plainly(const Operand& operand, Tensor& tensor, Pattern pattern, Rng& rng) {
  if (operand.role == Role::value && operand.values.empty()) {
    fill_tensor(tensor, tensor.shape().rank() - 1, {pattern}, rng);
  } else if (operand.role == Role::option) {
    // The largest has the most effect, so it shows if it does not arrive.
    const double largest = *std::max_element(operand.values.begin(), operand.values.end());
    for (int64_t k = 0; k < tensor.size(); ++k) tensor.set_real(k, largest);
  } else if (operand.role == Role::mask) {
    for (int64_t k = 0; k < tensor.size(); ++k) tensor.set_integer(k, k % 3 == 1 ? 0 : 1);
  }
}

}  // namespace

std::vector<Case> plain_cases(const Space& space, Pass pass, Pattern pattern) {
  std::vector<Case> cases;
  for (const int64_t unit : {1, 3, 8}) {
    Sizes sizes(space.op.dims.size());
    for (size_t dim = 0; dim < sizes.size(); ++dim)
      sizes[dim] = unit * static_cast<int64_t>(dim + 2);
    Case c = blank_case(space.op, space.dtype, space.pooled(space.fitted(sizes)));
    Rng rng(unit);
    for (size_t i = 0; i < c.operands.size(); ++i)
      fill_plainly(space.op.operand(i), c.operands[i], pattern, rng);
    fill_indices(space, c, Spread::covering, rng);
    complete(space, c, false, rng);
    if (pass == Pass::backward) add_output_grads(space.op, c, rng);
    const bool is_large = input_elements(space.op, c) > kLongSumElements;
    if (space.admits(c)) cases.push_back(std::move(c));
    // Requirements have made it so, and would make the others no different.
    if (is_large && !cases.empty()) break;
  }
  return cases;
}

WarmUp warm_up(const Space& space, IsolatedCaller& caller) {
  WarmUp done;
  bool crashed = false;
  // A kernel is likeliest to be right on the largest, whose sizes are multiples of 8.
  std::vector<Case> cases = plain_cases(space, space.gradients ? Pass::backward : Pass::forward);
  std::ranges::reverse(cases);
  for (Case& given : cases) {
    const double start = now_seconds();
    done.outcome = caller.call(given, {});
    const Status status = done.outcome.status;
    const double first_call = now_seconds() - start;
    done.startup_seconds += first_call;
    done.timed_out = status == Status::hung;
    if (done.timed_out) break;
    // A device may refuse every call after one that it has refused.
    if (status == Status::refused) caller.restart();
    crashed |= status == Status::crashed || status == Status::stray_access;
    if (status != Status::ok) continue;
    const Case& c = done.answered.emplace(std::move(given));
    caller.set_startup(0);
    if (caller.last_duration() < kSlowStartup) break;
    const double first_duration = caller.last_duration();
    caller.set_startup(first_duration);
    caller.call(c, {});
    done.startup_seconds -= std::min(first_call, now_seconds() - start - first_call);
    const double startup = first_duration - caller.last_duration();
    caller.set_startup(startup < kSlowStartup ? 0 : startup);
    break;
  }
  // Such a kernel has got past its start-up.
  if (crashed && !caller.startup()) caller.set_startup(0);
  return done;
}

}  // namespace kerf
