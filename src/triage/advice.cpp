#include "triage/advice.h"

#include <algorithm>

#include "generate/assembly.h"
#include "judge/judge.h"
#include "judge/ladder.h"
#include "judge/lax_models.h"
#include "run/process.h"
#include "signature/structure.h"
#include "targets/adapters.h"
#include "triage/identity.h"
#include "triage/neighbour.h"
#include "triage/plain_passes.h"

namespace kerf {
namespace {

// In probes of a small case. A wait or a new interpreter costs far more than a fork.
constexpr double kAdviceEffort = 4000;
constexpr double kForkCost = 4, kRestartCost = 1000;
constexpr int kManyShapes = 96, kFewShapes = 24;

int affordable_shapes(const Kernel& kernel) {
  if (kernel.info.compiles_per_shape) return 0;
  return kernel.op->is_traced() || is_adapter(kernel.target.name) ? kFewShapes : kManyShapes;
}

// The finding's attributes and sizes, with plain numbers and one axis empty, or none.
std::optional<Case> with_empty_axis(const AdviceProbes& probes, int empty_dim) {
  const Op& op = probes.space.op;
  const Sizes sizes = sizes_of(op, probes.own);
  PlainPass outline;
  for (const int dim : length_dims(op))
    outline.sizes.push_back(
        {op.dims[dim].name, dim == empty_dim ? 0 : std::max<int64_t>(sizes[dim], 1)});
  std::optional<Case> c = case_of(probes.space, outline, probes.pass());
  for (size_t i = op.inputs.size(); c && i < op.num_operands(); ++i) {
    if (op.operand(i).role != Role::size && !op.sets_form(i))
      c->operands[i] = probes.own.operands[i];
  }
  return c;
}

std::vector<std::string> size_options(AdviceProbes& probes) {
  const Op& op = probes.space.op;
  const Sizes sizes = sizes_of(op, probes.own);
  const auto fails = [&](int empty_dim) {
    const std::optional<Case> c = with_empty_axis(probes, empty_dim);
    return c && (empty_dim < 0 || sizes_of(op, *c)[empty_dim] == 0) &&
           probes.is_alike(probes.error_of(*c));
  };
  if (fails(-1)) return {};
  // Unless emptiness is its class, a failure may merely have shrunk to there.
  const auto is_alike = [&](const Case& c) { return probes.is_alike(probes.error_of(c)); };
  if (input_class(probes.task.kernel, probes.own, probes.verdict.check).kind.empty() &&
      std::ranges::any_of(sample_ordinary(probes.space, probes.pass(), nullptr, probes.shapes),
                          is_alike))
    return {};
  std::vector<int> dims = length_dims(op);
  std::erase_if(dims, [&](int dim) { return !fails(dim); });
  // The case itself may need two empty axes at once, or a size that follows from the others.
  for (int dim = 0; dim < std::ssize(sizes); ++dim) {
    const bool is_covered = std::ranges::any_of(dims, [&](int one) { return sizes[one] == 0; });
    if (!is_covered && sizes[dim] == 0 && op.dims[dim].values.empty()) dims.push_back(dim);
  }
  std::vector<std::string> options;
  for (const int dim : dims)
    options.insert(options.end(), {"--require", op.dims[dim].name + " > 0"});
  return options;
}

// Nothing if the case has no NaN or inf to blame.
std::optional<std::vector<std::string>> finite_options(AdviceProbes& probes) {
  const Space& space = probes.space;
  if ((value_classes(space.op, probes.own) & kNotFinite) == 0) return std::nullopt;
  const Case finite = clamped(space, probes.own, open_box(space));
  // --attr has fixed it.
  if ((value_classes(space.op, finite) & kNotFinite) != 0) return std::vector<std::string>();
  if (probes.is_alike(probes.error_of(finite))) return std::nullopt;
  return {{"--finite"}};
}

Advice advise(AdviceProbes& probes, std::span<const Finding> earlier) {
  const Op& op = probes.space.op;
  if (has_empty_axis(op, sizes_of(op, probes.own))) return scope_advice(size_options(probes));
  if (auto options = finite_options(probes)) return scope_advice(*std::move(options));
  if (probes.verdict.timed_out) return {};
  const std::optional<FittedPromise> promise = fit_promise(probes);
  if (!promise) return range_advice(probes, probes.task.kernel, earlier);
  if (!probes.error_of(promise->kernel, probes.own)) {
    return {Advice::kPromise, promise->measured + "; if the kernel is meant to be approximate",
            promise->options};
  }
  // The range ends where the kernel gets worse than it is elsewhere. This error may hide that one.
  Advice advice = range_advice(probes, promise->kernel, earlier);
  if (advice.options.empty()) return {};
  advice.text = promise->measured + "; to promise that, and " + advice.text;
  advice.options.insert(advice.options.end(), promise->options.begin(), promise->options.end());
  return advice;
}

// Empty if the kernel seems to work as the settings say.
std::string_view doubt_about(const Settings& settings, AdviceProbes& probes) {
  Kernel declaring = probes.task.kernel;
  declaring.settings.insert(settings.begin(), settings.end());
  declaring.model = declared_model(declaring.model.storage, declaring.settings);
  std::vector<Case> cases =
      sample_ordinary(probes.space, probes.pass(), &probes.own, probes.shapes);
  // The sample lacks a large shape, for which a library may choose other arithmetic.
  cases.push_back(made_ordinary(probes.space, probes.own));
  // In 16 bits, a small loss is no error.
  bool is_needed = declaring.model.is_16_bit();
  for (const Case& c : cases) {
    if (!probes.error_of(c)) continue;
    is_needed = true;
    const std::optional<Verdict> left = probes.error_of(declaring, c);
    if (left && left->check == probes.verdict.check)
      return ", but not other errors that this kernel makes on ordinary input";
  }
  if (is_needed || probes.is_spent()) return "";
  return ", but on ordinary input the kernel is more accurate than that, so seek another cause";
}

}  // namespace

Advice scope_advice(std::vector<std::string> options) {
  if (options.empty()) return {};
  return {Advice::kScope, "to put such input out of scope", std::move(options)};
}

AdviceProbes::AdviceProbes(const Task& of, const Finding& finding, Caller& caller, double deadline)
    : task(of),
      space(of.space),
      verdict(finding.verdict),
      own(finding.calls.back()),
      shapes(affordable_shapes(of.kernel)),
      caller_(caller),
      deadline_(deadline),
      effort_(std::max(kAdviceEffort, 2 * probe_cost(space.op, own))) {
  if (judges_numbers(verdict.check)) own.output_grads.clear();
}

bool AdviceProbes::affords(const Case& c) {
  if (now_seconds() >= deadline_) effort_ = 0;
  if (is_spent() || !space.sendable(c)) return false;
  effort_ -= probe_cost(space.op, c);
  return true;
}

void AdviceProbes::charge_for_death(bool timed_out) {
  effort_ -= timed_out || is_adapter(task.kernel.target.name) ? kRestartCost : kForkCost;
}

std::optional<Verdict> AdviceProbes::error_of(const Kernel& kernel, const Case& c) {
  if (!affords(c)) return std::nullopt;
  Judgement judgement = judge(kernel, c, caller_, Scrutiny::screen);
  if (!judgement.verdict || !judgement.is_error()) return std::nullopt;
  const Verdict& error = *judgement.verdict;
  if (error.timed_out || is_damage(error.check)) charge_for_death(error.timed_out);
  return std::move(judgement.verdict);
}

std::optional<Outcome> AdviceProbes::outcome_of(const Case& c) {
  if (!affords(c)) return std::nullopt;
  Outcome outcome = caller_.call(c, {});
  if (outcome.status == Status::ok) return outcome;
  if (outcome.status != Status::refused && outcome.status != Status::unsupported)
    charge_for_death(outcome.status == Status::hung);
  return std::nullopt;
}

bool AdviceProbes::is_alike(const std::optional<Verdict>& error) const {
  return error && error->check == verdict.check &&
         (error->grade == Grade::last_digits) == (verdict.grade == Grade::last_digits);
}

Advice find_advice(const Task& task, const Finding& finding, Caller& caller,
                   std::span<const Finding> earlier, double deadline) {
  const Verdict& verdict = finding.verdict;
  // The cause of stale state is not in the last call, and samples that pass a test prove nothing.
  if (verdict.severity != Severity::error || verdict.check == Check::state ||
      verdict.check == Check::distribution)
    return {};
  AdviceProbes probes(task, finding, caller, deadline);
  const Advice advice = advise(probes, earlier);
  return probes.is_spent() ? Advice() : advice;
}

std::string weighed_declaration(const Task& task, const Finding& finding, Caller& caller,
                                double deadline) {
  const Verdict& verdict = finding.verdict;
  if (verdict.declaration.empty() || verdict.check == Check::state) return verdict.declaration;
  AdviceProbes probes(task, finding, caller, deadline);
  return verdict.declaration +
         std::string(doubt_about(settings_named_in(verdict.declaration), probes));
}

}  // namespace kerf
