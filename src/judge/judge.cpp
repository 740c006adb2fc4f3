#include "judge/judge.h"

#include "judge/checks.h"
#include "judge/distribution.h"
#include "judge/estimate.h"
#include "ops/fused/definition.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// The open conventions whose output dtypes are those that the kernel gave, or else the first.
std::vector<const Choices*> choices_that_fit(const Hearing& hearing) {
  const Kernel& kernel = hearing.kernel;
  std::vector<const Choices*> fitting;
  for (const Choices& choices : kernel.choices) {
    bool fits = true;
    for (size_t i = 0; i < kernel.op->outputs.size(); ++i) {
      fits &= kernel.op->output_dtype(i, hearing.c, choices) == hearing.outcome.outputs[i].dtype();
    }
    if (fits) fitting.push_back(&choices);
  }
  if (fitting.empty()) fitting.push_back(&kernel.choices.front());
  return fitting;
}

void judge_results(const Hearing& hearing, Judgement& judgement) {
  const std::vector<const Choices*> choices = choices_that_fit(hearing);
  const Expectation expected =
      expect(*hearing.kernel.op, hearing.c, hearing.kernel.model, *choices.front(),
             hearing.scrutiny == Scrutiny::exact ? Arithmetics::exact : Arithmetics::inner,
             hearing.has_gradients());
  // A backward pass that reads a wrong result is not at fault, so the first verdict stands.
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    if (pass == Pass::backward && !hearing.has_gradients()) break;
    judgement.verdict = check_metadata(
        hearing, pass, pass == Pass::forward ? expected.outputs : expected.gradients);
    if (!judgement.verdict) judgement.verdict = check_written(hearing, pass);
    if (judgement.verdict) return;
    judgement.fate = Fate::compared;
    check_numbers(hearing, pass, choices, expected, judgement);
    if (judgement.verdict) return;
  }
  judgement.verdict = check_consistency(hearing, choices, expected.consulted);
  if (!judgement.verdict) judgement.verdict = check_distribution(hearing);
}

}  // namespace

std::string Hearing::reason(std::string otherwise) const {
  if (!validity.why.empty()) return std::string(validity.why);
  const ValueClasses classes = value_classes(*kernel.op, c);
  for (const EdgeNote& note : kernel.op->notes) {
    if ((note.classes & classes) != 0) return note.text;
  }
  return otherwise;
}

Judgement judge_alone(const Kernel& kernel, const Case& c, Caller& caller, Scrutiny scrutiny) {
  const Outcome outcome = caller.call(c, {});
  const Hearing hearing{kernel, c,        outcome,
                        caller, scrutiny, validity_of(*kernel.op, c, kernel.choices.front())};
  Judgement judgement{.verdict = check_conduct(hearing)};
  if (judgement.verdict) judgement.verdict->timed_out = outcome.status == Status::hung;
  if (outcome.status == Status::refused) {
    judgement.fate = Fate::refused;
  } else if (outcome.status == Status::unsupported) {
    judgement.fate = Fate::unsupported;
  } else if (!judgement.verdict && hearing.validity.demand == Demand::nothing) {
    judgement.fate = Fate::survived;
  } else if (!judgement.verdict) {
    judge_results(hearing, judgement);
    if (judgement.verdict && !check_layout(hearing, *judgement.verdict))
      check_batch(hearing, *judgement.verdict);
  }
  return judgement;
}

Judgement judge(const Kernel& kernel, const Case& c, Caller& caller, Scrutiny scrutiny) {
  if (is_estimated(*kernel.op)) return judge_by_estimate(kernel, c, caller, scrutiny);
  return (kernel.peer ? judge_against_peer : judge_alone)(kernel, c, caller, scrutiny);
}

}  // namespace kerf
