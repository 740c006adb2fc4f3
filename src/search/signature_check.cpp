#include "search/signature_check.h"

#include <fmt/format.h>

#include "generate/assembly.h"
#include "generate/patterns.h"
#include "generate/variation.h"
#include "judge/judge.h"
#include "numeric/error.h"
#include "signature/structure.h"
#include "targets/other_signatures.h"

namespace kerf {
namespace {

// A plain case that takes longer has failed, for this purpose.
constexpr double kPatience = 0.5;
// Many wrong ways of calling loop over a garbage size, and must not each take that long.
constexpr double kPatienceWithOthers = 0.02;
// A flaky kernel may pass one round of the plain cases by luck.
constexpr size_t kRounds = 16;

void fill_plainly(const Operand& operand, Tensor& tensor, Rng& rng) {
  if (operand.role == Role::value && operand.values.empty()) {
    fill_tensor(tensor, tensor.shape().rank() - 1, {Pattern::positive}, rng);
  } else if (operand.role == Role::option) {
    // The largest has the most effect, so it shows if it does not arrive.
    const double largest = *std::max_element(operand.values.begin(), operand.values.end());
    for (int64_t k = 0; k < tensor.size(); ++k) tensor.set_real(k, largest);
  } else if (operand.role == Role::mask) {
    for (int64_t k = 0; k < tensor.size(); ++k) tensor.set_integer(k, k % 3 == 1 ? 0 : 1);
  }
}

// No two sizes are equal and none is 1, or mixing them up would go unseen.
std::vector<Case> plain_cases(const Space& space, Pass pass) {
  std::vector<Case> cases;
  for (const int64_t unit : {1, 3, 8}) {
    Sizes sizes(space.op.dims.size());
    for (size_t dim = 0; dim < sizes.size(); ++dim)
      sizes[dim] = unit * static_cast<int64_t>(dim + 2);
    Case c = blank_case(space.op, space.dtype, space.fitted(sizes));
    Rng rng(unit);
    for (size_t i = 0; i < c.operands.size(); ++i)
      fill_plainly(space.op.operand(i), c.operands[i], rng);
    fill_indices(space, c, Spread::covering, rng);
    complete(space, c, false, rng);
    if (pass == Pass::backward) add_output_grads(space.op, c, rng);
    if (space.admits(c)) cases.push_back(std::move(c));
  }
  return cases;
}

bool is_error(const Judgement& judgement) {
  return judgement.verdict && judgement.verdict->severity == Severity::error;
}

// One for each plain case, or none if it gets any of them right.
std::vector<Verdict> plain_failures(const Task& task, Pass pass, double timeout) {
  IsolatedCaller caller(task.kernel, timeout);
  std::vector<Verdict> failures;
  for (const Case& c : plain_cases(task.space, pass)) {
    const Judgement judgement = judge(task.kernel, c, caller, Scrutiny::screen);
    if (!is_error(judgement)) return {};
    failures.push_back(*judgement.verdict);
  }
  return failures;
}

bool passes_as(const TargetSpec& spec, const Task& original, Pass pass, double timeout) try {
  const Task task(Kernel(inspect_target(spec), 0, original.kernel.pins),
                  original.space.max_elements);
  IsolatedCaller caller(task.kernel, timeout);
  const std::vector<Case> cases = plain_cases(task.space, pass);
  for (size_t i = 0; i < kRounds * cases.size(); ++i) {
    const Judgement judgement =
        judge(task.kernel, cases[i % cases.size()], caller, Scrutiny::screen);
    if (judgement.fate != Fate::compared || is_error(judgement)) return false;
  }
  return !cases.empty();
} catch (const Error&) {
  return false;  // this way of calling makes no sense for the op
}

// Wrong numbers and a step past the end are what faulty kernels give too.
bool suggests_wrong_signature(const Verdict& verdict) {
  if (verdict.check == Check::crash)
    return verdict.symptom == "SIGSEGV" || verdict.symptom == "SIGBUS";
  if (verdict.check == Check::memory) return verdict.symptom == "input";
  return verdict.check == Check::unwritten || verdict.check == Check::rejected;
}

std::string check_pass(const Task& task, Pass pass, const std::vector<Verdict>& failures,
                       double timeout) {
  const Kernel& kernel = task.kernel;
  const CallingRules& calling = kernel.info.calling;
  const std::string& prototype =
      pass == Pass::forward ? calling.prototype : calling.backward_prototype;
  // Each other way might take as long.
  const bool slow = failures.front().check == Check::hang;
  for (const OtherSignature& other :
       slow ? std::vector<OtherSignature>()
            : other_signatures(kernel.target, *kernel.op, kernel.dtype(), pass)) {
    if (!passes_as(other.spec, task, pass, std::min(timeout, kPatienceWithOthers))) continue;
    throw Error(fmt::format(
        "probably a wrong signature: called as `{}`, the function fails every plain case; it "
        "passes them with {}{}",
        prototype, other.options,
        other.options.find("args") == std::string::npos ? ", and --args describes its parameters"
                                                        : ""));
  }
  if (!std::all_of(failures.begin(), failures.end(), suggests_wrong_signature)) return "";
  return fmt::format(
      "every plain case fails, which may mean a wrong signature: kerf calls `{}`; if it is "
      "declared otherwise, describe it with {}{}",
      prototype, pass == Pass::forward ? "--args" : "--backward-args",
      pass == Pass::forward && kernel.op->is_elementwise()
          ? ", or with --returns y if it takes and returns a value"
          : "");
}

}  // namespace

std::string check_signature(const Plan& plan) {
  // In a diff, which side fails is for the search to say.
  if (plan.second_target) return "";
  // A replay judges its cases and nothing else.
  if (plan.engines.empty()) return "";
  const Task& task = plan.tasks.front();
  if (task.kernel.info.calling.prototype.empty()) return "";
  // Within a wide enough range, the samples of a call with garbage bounds would pass.
  if (task.kernel.op->samples && !task.kernel.fixed_attributes().empty()) return "";
  const double timeout = std::min(plan.timeout, kPatience);
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    if (pass == Pass::backward && !task.kernel.has_gradient()) break;
    const std::vector<Verdict> failures = plain_failures(task, pass, timeout);
    if (!failures.empty()) return check_pass(task, pass, failures, timeout);
  }
  return "";
}

}  // namespace kerf
