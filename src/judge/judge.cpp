#include "judge/judge.h"

#include "judge/blind_results.h"
#include "judge/checks.h"
#include "judge/distribution.h"
#include "judge/estimate.h"
#include "judge/glance.h"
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

const Choices* habit_of(const Hearing& hearing) {
  return hearing.experience == nullptr ? nullptr : hearing.experience->habit(hearing.kernel);
}

bool clears_at_a_glance(const Hearing& hearing, Judgement& judgement) {
  const Choices* habit = habit_of(hearing);
  if (habit == nullptr) return false;
  Experience& experience = *hearing.experience;
  habit->take_consulted();
  const Glance glance = glance_at(hearing, *habit, experience.is_known_for(Check::overflow));
  if (!glance.cleared || (glance.excused && experience.reexamines(hearing.c))) return false;
  if (!glance.excused && experience.sets_record(glance.worst_ratio)) return false;
  if (const uint32_t consulted = habit->take_consulted();
      consulted != 0 && !glance.excused && experience.doubts_habit()) {
    judgement.verdict = check_consistency(hearing, choices_that_fit(hearing), consulted);
  }
  judgement.fate = Fate::compared;
  judgement.elements = hearing.outcome.outputs[0].size();
  judgement.sharp_elements = glance.sharp_elements;
  judgement.worst_ratio = experience.capped(glance.worst_ratio);
  judgement.tolerated = glance.excused;
  judgement.classes = value_classes(*hearing.kernel.op, hearing.c);
  return true;
}

// A forward pass that is only a little off excuses no backward pass that is plainly wrong.
void check_gradients_beside_warning(const Hearing& hearing,
                                    const std::vector<const Choices*>& choices,
                                    const Expectation& expected, Judgement& judgement) {
  if (!judgement.verdict || judgement.is_error()) return;
  if (!hearing.has_gradients() || judgement.classes != 0 ||
      judgement.verdict.value().symptom != kInNumber ||
      check_metadata(hearing, Pass::backward, expected.gradients))
    return;
  Judgement backward;
  std::optional<Verdict> blind;
  check_numbers(hearing, Pass::backward, choices, expected, backward, blind);
  judgement.compared_gradients = backward.compared_gradients;
  judgement.judged_slopes = backward.judged_slopes;
  judgement.sharp_slopes = backward.sharp_slopes;
  judgement.right_slopes = backward.right_slopes;
  if (backward.is_error() && backward.verdict.value().grade != Grade::last_digits)
    judgement.verdict = std::move(backward.verdict);
}

void judge_results(const Hearing& hearing, Judgement& judgement) {
  std::vector<const Choices*> choices = choices_that_fit(hearing);
  const Choices* habit = habit_of(hearing);
  if (const auto found = std::find(choices.begin(), choices.end(), habit); found != choices.end())
    std::rotate(choices.begin(), found, found + 1);
  bool keeps_habit = choices.front() == habit;
  const Expectation expected =
      expect(*hearing.kernel.op, hearing.c, hearing.kernel.model, *choices.front(),
             hearing.scrutiny == Scrutiny::exact ? Arithmetics::exact : Arithmetics::inner,
             hearing.has_gradients());
  std::optional<Verdict> blind;
  // A backward pass that reads a wrong result is not at fault, so the first verdict stands.
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    if (pass == Pass::backward && !hearing.has_gradients()) break;
    judgement.verdict = check_metadata(
        hearing, pass, pass == Pass::forward ? expected.outputs : expected.gradients);
    if (!judgement.verdict) judgement.verdict = check_written(hearing, pass);
    if (judgement.verdict) return;
    judgement.fate = Fate::compared;
    const bool first_suffices = check_numbers(hearing, pass, choices, expected, judgement, blind);
    if (pass == Pass::forward)
      check_gradients_beside_warning(hearing, choices, expected, judgement);
    if (judgement.verdict || judgement.tolerated) return;
    keeps_habit &= first_suffices || pass == Pass::backward;
  }
  if (habit != nullptr && !keeps_habit) hearing.experience->drop_habit();
  if (!keeps_habit || (expected.consulted != 0 && hearing.experience->doubts_habit()))
    judgement.verdict = check_consistency(hearing, choices, expected.consulted);
  if (!judgement.verdict) judgement.verdict = check_distribution(hearing);
  if (!judgement.verdict) judgement.verdict = std::move(blind);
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

Judgement judge_alone(const Kernel& kernel, const Case& c, Caller& caller, Scrutiny scrutiny,
                      Experience* experience) {
  const Outcome outcome = caller.call(c, {});
  const Hearing hearing{kernel,    c,        outcome,
                        caller,    scrutiny, validity_of(*kernel.op, c, kernel.choices.front()),
                        experience};
  Judgement judgement{.verdict = check_conduct(hearing)};
  if (judgement.verdict) judgement.verdict->timed_out = outcome.status == Status::hung;
  judgement.declined_gradients = !c.output_grads.empty() && !hearing.has_gradients();
  if (outcome.status == Status::refused) {
    judgement.fate = Fate::refused;
  } else if (outcome.status == Status::unsupported) {
    judgement.fate = Fate::unsupported;
  } else if (!judgement.verdict && hearing.validity.demand == Demand::nothing) {
    judgement.fate = Fate::survived;
    if (outcome.status == Status::ok) judgement.verdict = check_unspecified_results(hearing);
  } else if (!judgement.verdict && !clears_at_a_glance(hearing, judgement)) {
    judge_results(hearing, judgement);
    if (judgement.verdict && !check_layout(hearing, *judgement.verdict))
      check_batch(hearing, *judgement.verdict);
    if (experience != nullptr && judgement.verdict) experience->note(*judgement.verdict);
    if (experience != nullptr && !judgement.verdict && !judgement.tolerated)
      experience->note_ratio(judgement.worst_ratio);
  }
  return judgement;
}

Judgement judge(const Kernel& kernel, const Case& c, Caller& caller, Scrutiny scrutiny,
                Experience* experience) {
  if (is_estimated(*kernel.op)) return judge_by_estimate(kernel, c, caller, scrutiny);
  if (kernel.peer) return judge_against_peer(kernel, c, caller, scrutiny);
  return judge_alone(kernel, c, caller, scrutiny, experience);
}

}  // namespace kerf
