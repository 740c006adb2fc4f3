#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "judge/comparison.h"
#include "judge/lax_models.h"
#include "numeric/number_text.h"
#include "signature/structure.h"

namespace kerf {
namespace {

std::string_view kind_of(double value) {
  if (std::isnan(value)) return "nan";
  return std::isinf(value) ? "inf" : "number";
}

// The miss that makes the plainest case: a NaN or inf out of place, or else the furthest out.
Miss plainest(const Comparison& comparison, const Tensors& got) {
  const auto weight = [&](const Miss& miss) {
    const ExpectedTensor& expected = comparison.closest()[miss.tensor];
    if (!is_float(expected.dtype)) return 0.0;
    const double ratio = expected.ratio(got[miss.tensor].real(miss.element), miss.element);
    return ratio == 0 ? kInfinity : ratio;
  };
  return *std::max_element(comparison.misses().begin(), comparison.misses().end(),
                           [&](const Miss& a, const Miss& b) { return weight(a) < weight(b); });
}

std::string why_wrong(const Verdict& verdict, const ExpectedTensor& expected, double value) {
  const int64_t i = verdict.element;
  if (verdict.check == Check::range)
    return "every sample must lie in the op's range, after rounding too";
  if (!std::isfinite(value))
    return "the op's stable formula meets no overflow or 0/0 on this input";
  if (is_float(expected.dtype) && expected.floats[i].low > expected.floats[i].high) {
    return "no number is right here, and a NaN must show";
  }
  if (is_float(expected.dtype) &&
      std::isinf(format_of(expected.dtype).round(expected.floats[i].ideal))) {
    return "the result is infinite, or beyond the dtype's range";
  }
  if (!is_float(expected.dtype) || expected.floats[i].low == expected.floats[i].high) {
    return "every order of operations gives this one result";
  }
  if (!expected.one_of.empty()) return "the result is a copy of one of these, and nothing between";
  return fmt::format("the error is {} times what rounding can explain",
                     rounded_text(verdict.ratio, verdict.ratio < 1000 ? 3 : 1));
}

Evidence evidence_around(const Comparison& comparison, const std::string& name, const Tensor& got,
                         Miss shown) {
  constexpr int64_t kMostElements = 256;
  const ExpectedTensor& expected = comparison.closest()[shown.tensor];
  Evidence evidence{name, got.shape(), shown.element / kMostElements * kMostElements};
  const int64_t end = std::min(got.size(), evidence.first + kMostElements);
  for (int64_t i = evidence.first; i < end; ++i) {
    evidence.elements.push_back({element_text(got, i), expected.describe(i),
                                 is_float(got.dtype()) ? expected.ratio(got.real(i), i) : 0});
  }
  for (const auto& [tensor, i] : comparison.misses()) {
    if (tensor == shown.tensor && i >= evidence.first && i < end)
      evidence.elements[i - evidence.first].wrong = true;
  }
  return evidence;
}

bool is_gross(double value, double ideal, DType dtype) {
  // Next to the largest number, a small error makes the difference between it and inf.
  const double nearest = std::isinf(value) ? std::copysign(format_of(dtype).max(), value) : value;
  return !(std::abs(nearest - ideal) <= std::abs(ideal) / 8);
}

std::string nonfinite_symptom(double value) {
  return std::isfinite(value) ? " lacks it" : fmt::format(" has {}", kind_of(value));
}

// An error about one element, in the terms of the default model.
Verdict wrong_number(const Hearing& hearing, Pass pass, const Comparison& by_default, Miss miss) {
  const Tensor& got = hearing.results(pass)[miss.tensor];
  const std::string name = hearing.result_name(pass, miss.tensor);
  const int64_t i = miss.element;
  const ExpectedTensor& closest = by_default.closest()[miss.tensor];
  std::vector<std::string> answers;
  bool number_allowed = !is_float(got.dtype());
  for (const std::vector<ExpectedTensor>* expected : by_default.expected()) {
    const ExpectedTensor& tensor = (*expected)[miss.tensor];
    // Another convention may admit this element, and still not the rest of its row.
    if (&tensor != &closest && tensor.admits(got, i)) continue;
    for (std::string& answer : tensor.answers(i, hearing.kernel.op->samples)) {
      if (std::find(answers.begin(), answers.end(), answer) == answers.end())
        answers.push_back(std::move(answer));
    }
    if (is_float(got.dtype())) {
      number_allowed |= tensor.floats[i].low < kInfinity && tensor.floats[i].high > -kInfinity;
    }
  }

  const double value = got.real(i);
  Verdict verdict{.check = std::isfinite(value) && number_allowed ? Check::value : Check::nonfinite,
                  .symptom = name,
                  .message = fmt::format("{} = {}, expected {}", element_name(name, got.shape(), i),
                                         element_text(got, i), fmt::join(answers, " or ")),
                  .element = i,
                  .gross = true,
                  .slice = closest.slices.length > 0 ? closest.slices.slice_of(i) : -1};
  if (is_float(got.dtype()) && std::isfinite(closest.floats[i].ideal)) {
    verdict.gross = is_gross(value, closest.floats[i].ideal, got.dtype());
    if (verdict.check == Check::value) verdict.ratio = closest.ratio(value, i);
  }
  if (verdict.check == Check::nonfinite) verdict.symptom += nonfinite_symptom(value);
  if (hearing.kernel.op->samples) {
    verdict.check = Check::range;
    verdict.ratio = 0;
  }
  if (pass == Pass::backward) {
    verdict.check = Check::gradient;
    verdict.symptom = name;
  }
  if (hearing.scrutiny == Scrutiny::exact)
    verdict.evidence = evidence_around(by_default, name, got, miss);
  verdict.why = why_wrong(verdict, closest, value);
  if (pass == Pass::forward) verdict.why = hearing.reason(verdict.why);
  return verdict;
}

std::optional<Verdict> wrong_total(const Hearing& hearing, Pass pass,
                                   const std::vector<ExpectedTensor>& expected) {
  for (size_t t = 0; t < expected.size(); ++t) {
    const Tensor& got = hearing.results(pass)[t];
    for (const RowTotal<double>& total : expected[t].totals) {
      const Slices& slices = expected[t].slices;
      long double sum = 0;
      for (int64_t i = 0; i < slices.length; ++i) sum += got.real(slices.element(total.row, i));
      const auto rounded = static_cast<double>(sum);
      if (rounded >= total.lo && rounded <= total.hi) continue;
      const std::string name = hearing.result_name(pass, t);
      const bool forward = pass == Pass::forward;
      return Verdict{
          .check = forward ? Check::range : Check::gradient,
          .symptom = name,
          .message = fmt::format("the row from {} adds up to {}, expected {}",
                                 element_name(name, got.shape(), slices.element(total.row, 0)),
                                 rounded_text(rounded, 6),
                                 forward ? "1" : rounded_text(total.lo / 2 + total.hi / 2, 3)),
          .why = forward
                     ? "no rounding of the inputs excuses probabilities that are this far from 1"
                     : "tied entries share the upstream gradient between them",
          .element = slices.element(total.row, 0),
          .gross = true,
          .slice = total.row};
    }
  }
  return std::nullopt;
}

std::optional<Verdict> repeated_position(const Hearing& hearing,
                                         const std::vector<ExpectedTensor>& expected) {
  for (size_t t = 0; t < expected.size(); ++t) {
    const Tensor& got = hearing.outcome.outputs[t];
    std::set<std::pair<int64_t, int64_t>> seen;
    for (int64_t i = 0; expected[t].one_of.distinct && i < got.size(); ++i) {
      const int64_t slice = expected[t].slices.slice_of(i);
      if (seen.emplace(slice, got.integer(i)).second) continue;
      const std::string name = hearing.result_name(Pass::forward, t);
      return Verdict{.symptom = name,
                     .message = fmt::format("{} = {}, which its row has already",
                                            element_name(name, got.shape(), i), got.integer(i)),
                     .why = "tied entries may come in any order, but each comes once",
                     .element = i,
                     .gross = true,
                     .slice = slice};
    }
  }
  return std::nullopt;
}

// For results that the default model does not admit.
Verdict climb_ladder(const Hearing& hearing, Pass pass, const std::vector<const Choices*>& choices,
                     const Comparison& by_default, Arithmetics arithmetics) {
  const Tensors& got = hearing.results(pass);
  const std::vector<LaxModel> ladder = lax_models(hearing.kernel.model);
  Miss miss = plainest(by_default, got);
  if (ladder.empty()) return wrong_number(hearing, pass, by_default, miss);

  const Comparison laxest(hearing, pass, choices, ladder.back().model, arithmetics);
  if (!laxest.misses().empty())
    return wrong_number(hearing, pass, by_default, plainest(laxest, got));
  size_t rung = 0;
  for (; rung + 1 < ladder.size(); ++rung) {
    const Comparison lax(hearing, pass, choices, ladder[rung].model, arithmetics);
    if (lax.misses().empty()) break;
    miss = plainest(lax, got);
  }
  Verdict verdict = wrong_number(hearing, pass, by_default, miss);
  const bool finite = std::isfinite(got[miss.tensor].real(miss.element));
  verdict.check = ladder[rung].warning;
  verdict.severity = Severity::warning;
  verdict.symptom = pass == Pass::backward ? kInGradient : finite ? kInNumber : kInNonfinite;
  verdict.why = ladder[rung].why;
  while (hearing.scrutiny == Scrutiny::exact && ++rung < ladder.size()) {
    if (Comparison(hearing, pass, choices, ladder[rung].alone, arithmetics).misses().empty()) {
      verdict.also_named.push_back(ladder[rung].warning);
    }
  }
  return verdict;
}

void take_measures(const Hearing& hearing, Pass pass, const Comparison& comparison,
                   Judgement& judgement) {
  const Tensors& got = hearing.results(pass);
  if (pass == Pass::forward) judgement.classes = value_classes(*hearing.kernel.op, hearing.c);
  for (size_t t = 0; t < got.size(); ++t) {
    const ExpectedTensor& expected = comparison.closest()[t];
    const bool has_ratio = is_float(expected.dtype) && !hearing.kernel.op->samples;
    for (int64_t i = 0, size = got[t].size(); i < size; ++i) {
      // Where no derivative exists there is no question, and so no bound that could go blind.
      if (pass == Pass::backward && has_ratio && std::isnan(expected.floats[i].ideal)) continue;
      ++judgement.elements;
      // A sample's range is the op's own, and holds no allowance that could have gone blind.
      judgement.sharp_elements += int{hearing.kernel.op->samples || expected.is_sharp(i)};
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
bool earns_a_known_warning(const Hearing& hearing, Pass pass,
                           const std::vector<const Choices*>& choices,
                           const Comparison& by_default) {
  if (hearing.experience == nullptr) return false;
  const Model tolerant = hearing.experience->tolerant_model(hearing.kernel);
  return tolerant != hearing.kernel.model &&
         Comparison(hearing, pass, choices, tolerant, Arithmetics::inner).misses().empty() &&
         !wrong_total(hearing, pass, by_default.closest()) &&
         !hearing.experience->reexamines(hearing.c);
}

}  // namespace

bool check_numbers(const Hearing& hearing, Pass pass, const std::vector<const Choices*>& choices,
                   const Expectation& first, Judgement& judgement) {
  const Model& model = hearing.kernel.model;
  Arithmetics arithmetics =
      hearing.scrutiny == Scrutiny::exact ? Arithmetics::exact : Arithmetics::inner;
  std::optional<Comparison> by_default;
  by_default.emplace(hearing, pass, choices, model, arithmetics, &first);
  if (!by_default->misses().empty() && earns_a_known_warning(hearing, pass, choices, *by_default)) {
    take_measures(hearing, pass, *by_default, judgement);
    judgement.tolerated = true;
    return false;
  }
  if (!by_default->misses().empty() && arithmetics == Arithmetics::inner) {
    // What also fails the wider screen fails in MPFR. Between the two, only MPFR can say.
    by_default.emplace(hearing, pass, choices, model, arithmetics = Arithmetics::outer);
    if (by_default->misses().empty()) {
      by_default.emplace(hearing, pass, choices, model, arithmetics = Arithmetics::exact);
    }
  }
  take_measures(hearing, pass, *by_default, judgement);

  std::optional<Verdict> verdict;
  if (!by_default->misses().empty()) {
    verdict = climb_ladder(hearing, pass, choices, *by_default, arithmetics);
  }
  if (std::optional<Verdict> total = wrong_total(hearing, pass, by_default->closest())) {
    if (!verdict || verdict->severity == Severity::warning) {
      verdict = std::move(total);
    } else if (verdict->check == Check::value) {
      verdict->also_named = {Check::range};
    }
  }
  if (!verdict && pass == Pass::forward)
    verdict = repeated_position(hearing, by_default->closest());
  judgement.verdict = std::move(verdict);
  return by_default->expected().size() == 1;
}

}  // namespace kerf
