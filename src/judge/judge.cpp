#include "judge/judge.h"

#include <fmt/format.h>

#include "judge/checks.h"
#include "numeric/number_text.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// The reason that is most particular to the input, unless the check has given its own.
void explain(const Hearing& hearing, Verdict& verdict) {
  if (!verdict.why.empty()) return;
  const Op& op = *hearing.kernel.op;
  verdict.why = hearing.validity.why;
  const ValueClasses classes = value_classes(op, hearing.c);
  for (const EdgeNote& note : op.notes) {
    if (verdict.why.empty() && (note.classes & classes) != 0) verdict.why = note.text;
  }
  if (!verdict.why.empty()) return;
  if (verdict.ratio > 0 && verdict.ratio < 1e6) {
    verdict.why = fmt::format("the error is {} times what rounding can explain",
                              rounded_text(verdict.ratio, verdict.ratio < 1000 ? 3 : 1));
  } else if (verdict.element >= 0 && verdict.check != Check::gradient) {
    verdict.why = "no rounding leads there from " + op.formula;
  } else {
    verdict.why = verdict.check == Check::gradient ? "no rounding leads there from the derivative"
                                                   : "this input is valid, and has an answer";
  }
}

// The open conventions whose output dtypes are those that the kernel gave, or else the first.
std::vector<const Choices*> choices_that_fit(const Hearing& hearing) {
  const Kernel& kernel = hearing.kernel;
  std::vector<const Choices*> fitting;
  for (const Choices& choices : kernel.choices) {
    bool fits = true;
    for (size_t i = 0; i < kernel.op->outputs.size(); ++i) {
      fits &=
          kernel.op->output_dtype(i, kernel.dtype(), choices) == hearing.outcome.outputs[i].dtype();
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
    if (pass == Pass::backward && !hearing.has_gradients()) return;
    judgement.verdict = check_metadata(
        hearing, pass, pass == Pass::forward ? expected.outputs : expected.gradients);
    if (!judgement.verdict) judgement.verdict = check_written(hearing, pass);
    if (judgement.verdict) return;
    judgement.fate = Fate::compared;
    check_numbers(hearing, pass, choices, expected, judgement);
    if (judgement.verdict) {
      check_batch(hearing, *judgement.verdict);
      return;
    }
  }
}

}  // namespace

Judgement judge(const Kernel& kernel, const Case& c, Caller& caller, Scrutiny scrutiny) {
  const Outcome outcome = caller.call(c, {});
  const Hearing hearing{kernel, c,        outcome,
                        caller, scrutiny, validity_of(*kernel.op, c, kernel.choices.front())};
  Judgement judgement{.verdict = check_conduct(hearing)};
  if (outcome.status == Status::refused) {
    judgement.fate = Fate::refused;
  } else if (outcome.status == Status::unsupported) {
    judgement.fate = Fate::unsupported;
  } else if (!judgement.verdict && hearing.validity.demand == Demand::nothing) {
    judgement.fate = Fate::survived;
  } else if (!judgement.verdict) {
    judge_results(hearing, judgement);
  }
  if (judgement.verdict) explain(hearing, *judgement.verdict);
  return judgement;
}

}  // namespace kerf
