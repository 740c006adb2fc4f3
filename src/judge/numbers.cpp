#include "judge/blind_results.h"
#include "judge/ladder.h"
#include "judge/lax_models.h"
#include "judge/wrong_number.h"
#include "signature/structure.h"

namespace kerf {
namespace {

void measure_slopes(const Tensors& got, const std::vector<ExpectedTensor>& expected,
                    Judgement& judgement) {
  double slopes = 0, judged = 0;
  for (size_t t = 0; t < got.size(); ++t) {
    double sharp = 0, right = 0;
    for (int64_t i = 0; is_float(got[t].dtype()) && i < got[t].size(); ++i) {
      const double ideal = expected[t].floats[i].ideal, size = std::abs(ideal);
      const FloatFormat& format = format_of(got[t].dtype());
      if (!(size >= format.min_normal() && size <= format.max())) continue;
      ++slopes;
      if (!expected[t].is_sharp(i)) continue;
      ++sharp;
      right += std::abs(got[t].real(i) - ideal) < size / 2 ? 1 : 0;
    }
    judged += right;
    judgement.sharp_slopes |= sharp > 0 ? 1U << t : 0;
    judgement.right_slopes |= 2 * right > sharp ? 1U << t : 0;
  }
  if (slopes > 0) judgement.judged_slopes = judged / slopes;
}

void take_measures(const CheckContext& context, Pass pass, const Comparison& comparison,
                   Judgement& judgement) {
  const Tensors& got = context.results(pass);
  if (pass == Pass::forward) {
    judgement.classes = value_classes(*context.kernel.op, context.c);
  } else if (judgement.classes == 0) {
    measure_slopes(got, comparison.closest(), judgement);
  }
  for (size_t t = 0; t < got.size(); ++t) {
    const ExpectedTensor& expected = comparison.closest()[t];
    const bool has_ratio = is_float(expected.dtype) && !context.kernel.op->samples;
    for (int64_t i = 0, size = got[t].size(); i < size; ++i) {
      // Where no derivative exists there is no question, and so no bound that could go blind.
      if (pass == Pass::backward && has_ratio && std::isnan(expected.floats[i].ideal)) continue;
      ++judgement.elements;
      judgement.compared_gradients |= pass == Pass::backward;
      // A sample's range is the op's own, and holds no allowance that could have gone blind.
      judgement.sharp_elements += int{context.kernel.op->samples || expected.is_sharp(i)};
      // Where conventions offer a choice, the distance from one of them says nothing.
      if (!has_ratio || expected.floats[i].may_nan) continue;
      const double ratio = expected.ratio(got[t].real(i), i);
      if (ratio > judgement.worst_ratio && (ratio <= 1 || !comparison.misses().empty())) {
        judgement.worst_ratio = ratio;
        judgement.worst_element = pass == Pass::forward && t == 0 ? i : -1;
      }
    }
  }
}

// Two runs of the oracle, where naming the warning would take one for each rung of the ladder.
bool earns_a_known_warning(const CheckContext& context, Pass pass,
                           const std::vector<const Choices*>& choices,
                           const Comparison& by_default) {
  if (context.experience == nullptr) return false;
  const Model tolerant = context.experience->tolerant_model(context.kernel);
  return tolerant != context.kernel.model &&
         Comparison(context, pass, choices, tolerant, Enclosure::inner).misses().empty() &&
         !wrong_total(context, pass, by_default.closest()) &&
         !context.experience->reexamines(context.c);
}

}  // namespace

bool check_numbers(const CheckContext& context, Pass pass,
                   const std::vector<const Choices*>& choices, const Expectation& first,
                   Judgement& judgement, std::optional<Verdict>& blind) {
  const Model& model = context.kernel.model;
  Enclosure enclosure = context.scrutiny == Scrutiny::exact ? Enclosure::exact : Enclosure::inner;
  std::optional<Comparison> by_default;
  by_default.emplace(context, pass, choices, model, enclosure, &first);
  if (!by_default->misses().empty() && earns_a_known_warning(context, pass, choices, *by_default)) {
    take_measures(context, pass, *by_default, judgement);
    judgement.tolerated = true;
    return false;
  }
  if (!by_default->misses().empty() && enclosure == Enclosure::inner) {
    // What also fails the wider screen fails in MPFR. Between the two, only MPFR can say.
    by_default.emplace(context, pass, choices, model, enclosure = Enclosure::outer);
    if (by_default->misses().empty()) {
      by_default.emplace(context, pass, choices, model, enclosure = Enclosure::exact);
    }
  }
  take_measures(context, pass, *by_default, judgement);

  std::optional<Verdict> verdict;
  if (!by_default->misses().empty()) {
    verdict = climb_ladder(context, pass, choices, *by_default, enclosure);
  }
  if (std::optional<Verdict> total = wrong_total(context, pass, by_default->closest())) {
    // Where each element alone has an excuse, the total is the plainer proof.
    const std::vector<LaxModel> rungs = lax_models(*context.kernel.op, model);
    if (!verdict ||
        Comparison(context, pass, choices, rungs.back().model, enclosure).misses().empty()) {
      verdict = std::move(total);
    } else if (verdict->check == Check::value) {
      verdict->also_named = {Check::range};
    }
  }
  if (!verdict && pass == Pass::forward)
    verdict = repeated_position(context, by_default->closest());
  if (verdict && verdict->severity == Severity::error && context.scrutiny != Scrutiny::screen)
    verdict->declaration = declaration_for(context, pass, choices);
  if (!verdict && pass == Pass::forward && judgement.sharp_elements < judgement.elements)
    blind = check_blind_results(context, *by_default);
  judgement.verdict = std::move(verdict);
  return by_default->expected().size() == 1;
}

}  // namespace kerf
