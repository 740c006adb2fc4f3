#include "triage/shrink.h"

#include <span>

#include "triage/neighbour.h"
#include "triage/shrink_passes.h"

namespace kerf {
namespace {

using ShrinkPass = void (*)(Shrinking&, size_t call);

constexpr ShrinkPass kSizePasses[] = {drop_extras, simplify_form, shorten_axes};
constexpr ShrinkPass kValuePasses[] = {simplify_operands, simplify_output_grads, transform_inputs};
constexpr ShrinkPass kLastResorts[] = {shorten_with_other_values};
// Every call is made small before the values of any are tried, since fewer then remain.
constexpr std::span<const ShrinkPass> kRound[] = {kSizePasses, kValuePasses, kLastResorts};

void run_on_each_call(Shrinking& s, std::span<const ShrinkPass> passes) {
  for (size_t call = s.best().size(); call-- > 0;) {
    for (const ShrinkPass pass : passes) pass(s, call);
  }
}

}  // namespace

Calls shrink(const Space& space, Calls calls, const StillFails& still_fails, double effort,
             double deadline) {
  Shrinking s(space, std::move(calls), still_fails, effort, deadline);
  drop_earlier_calls(s);
  for (const auto pass : {cut_to_thresholds, flatten_large_tensors}) {
    if (s.best().size() == 1 && is_large(space.op, s.best()[0])) s.run_free_of_charge(pass);
  }
  for (Calls before; before != s.best() && s.has_effort();) {
    before = s.best();
    for (const std::span<const ShrinkPass> passes : kRound) run_on_each_call(s, passes);
  }
  return s.best();
}

}  // namespace kerf
