#include "judge/wrong_number.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include <algorithm>

#include "numeric/number_text.h"
#include "signature/block_format.h"

namespace kerf {
namespace {

std::string_view kind_of(double value) {
  if (std::isnan(value)) return "nan";
  return std::isinf(value) ? "inf" : "number";
}

bool holds_sums(const Op& op, Pass pass, size_t result) {
  if (pass == Pass::backward) return false;
  const Storage& storage = op.outputs[result].storage;
  return storage.format && !storage.format->totals.empty();
}

std::string why_wrong(const Verdict& verdict, const ExpectedTensor& expected, double value,
                      bool has_sums) {
  if (has_sums && std::isnan(value))
    return "a block reads as NaN if its scale is, or if its sums disagree with its codes";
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
  if (expected.promised.is_given()) {
    if (verdict.ratio == 0) return "the error is more than the kernel promises";
    return fmt::format("the error is {} times what the kernel promises",
                       rounded_text(verdict.ratio, verdict.ratio < 1000 ? 3 : 1));
  }
  if (!is_float(expected.dtype) || expected.floats[i].low == expected.floats[i].high) {
    return "every order of operations gives this one result";
  }
  if (!expected.one_of.empty()) return "the result is a copy of one of these, and nothing between";
  // Near the subnormals of f64, a step or two is lost in working the ratio out.
  if (verdict.ratio < 1) return "the error is more than rounding can explain";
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

std::string nonfinite_symptom(double value) {
  return std::isfinite(value) ? " lacks it" : fmt::format(" has {}", kind_of(value));
}

}  // namespace

double wrongness_of(double got, double ideal, double magnitudes, DType dtype) {
  // Next to the largest number, a small error makes the difference between it and inf.
  const double nearest = std::isinf(got) ? std::copysign(format_of(dtype).max(), got) : got;
  const double share =
      std::abs(nearest / 2 - ideal / 2) / (std::max(std::abs(ideal), magnitudes) / 2);
  return share < 1 ? share : 1;
}

void grade(Verdict& verdict, double got, double ideal, double magnitudes, DType dtype) {
  verdict.got = got;
  verdict.ideal = ideal;
  if (!is_float(dtype)) return;
  verdict.wrongness = wrongness_of(got, ideal, magnitudes, dtype);
  // A 16-bit number has only two or three digits.
  const double last_digits = size_of(dtype) > 2 ? 1.0 / 64 : 1.0 / 8;
  verdict.grade = verdict.wrongness <= last_digits ? Grade::last_digits
                  : std::isfinite(got)             ? Grade::leading_digits
                                                   : Grade::not_finite;
}

void tolerate(Verdict& verdict, Pass pass, Check warning, std::string_view why) {
  verdict.check = warning;
  verdict.severity = Severity::warning;
  verdict.grade = Grade::leading_digits;
  verdict.symptom = pass == Pass::backward       ? kInGradient
                    : std::isfinite(verdict.got) ? kInNumber
                                                 : kInNonfinite;
  verdict.why = why;
}

Verdict wrong_number(const CheckContext& context, Pass pass, const Comparison& by_default,
                     Miss miss, double magnitudes) {
  const Tensor& got = context.results(pass)[miss.tensor];
  const std::string name = context.result_name(pass, miss.tensor);
  const int64_t i = miss.element;
  const ExpectedTensor& closest = by_default.closest()[miss.tensor];
  std::vector<std::string> answers;
  bool number_allowed = !is_float(got.dtype());
  for (const Recycled<ExpectedTensor>* expected : by_default.expected()) {
    const ExpectedTensor& tensor = (*expected)[miss.tensor];
    // Another convention may admit this element, and still not the rest of its row.
    if (&tensor != &closest && tensor.admits(got, i)) continue;
    for (std::string& answer : tensor.answers(i, context.kernel.op->samples)) {
      if (std::find(answers.begin(), answers.end(), answer) == answers.end())
        answers.push_back(std::move(answer));
    }
    number_allowed =
        number_allowed || (tensor.floats[i].low < kInfinity && tensor.floats[i].high > -kInfinity);
  }

  const double value = got.real(i);
  Verdict verdict{
      .check = std::isfinite(value) && number_allowed ? Check::value : Check::nonfinite,
      .symptom = name,
      .message = fmt::format("{} = {}, expected {}", context.name_of(pass, miss.tensor, i),
                             element_text(got, i), fmt::join(answers, " or ")),
      .element = i,
      .slice = closest.slices.length > 0 ? closest.slices.slice_of(i) : -1};
  const bool floats = is_float(got.dtype());
  grade(verdict, value, closest.ideal(i), magnitudes, got.dtype());
  if (floats && verdict.check == Check::value) verdict.ratio = closest.ratio(value, i);
  if (verdict.check == Check::nonfinite) {
    verdict.symptom += nonfinite_symptom(value);
    verdict.grade = Grade::not_finite;
  }
  if (context.kernel.op->samples) {
    verdict.check = Check::range;
    verdict.ratio = 0;
    // A sample has no digits to be right in.
    verdict.wrongness = 1;
    verdict.grade = Grade::leading_digits;
  }
  if (pass == Pass::backward) {
    if (std::isfinite(value) && !number_allowed) verdict.grade = Grade::leading_digits;
    verdict.check = Check::gradient;
    verdict.symptom = name;
  }
  if (context.scrutiny != Scrutiny::screen && context.excerpt == nullptr)
    verdict.evidence = evidence_around(by_default, name, got, miss);
  verdict.why =
      why_wrong(verdict, closest, value, holds_sums(*context.kernel.op, pass, miss.tensor));
  if (pass == Pass::forward) verdict.why = context.reason(verdict.why);
  verdict.element = context.element_in_whole(pass, miss.tensor, i);
  return verdict;
}

std::optional<Verdict> wrong_total(const CheckContext& context, Pass pass,
                                   const Recycled<ExpectedTensor>& expected) {
  for (size_t t = 0; t < expected.size(); ++t) {
    const Tensor& got = context.results(pass)[t];
    for (const RowTotal<double>& total : expected[t].totals) {
      const Slices& slices = expected[t].slices;
      Recycled<double> row(slices.length);
      got.get_reals(slices.element(total.row, 0), slices.stride, row);
      const long double sum = got.dtype() == DType::f64 ? std::reduce(row.begin(), row.end(), 0.0L)
                                                        : std::reduce(row.begin(), row.end());
      const auto rounded = static_cast<double>(sum);
      if (rounded >= total.lo && rounded <= total.hi) continue;
      const std::string name = context.result_name(pass, t);
      const bool forward = pass == Pass::forward;
      return Verdict{
          .check = forward ? Check::range : Check::gradient,
          .symptom = name,
          .message = fmt::format("the row from {} adds up to {}, expected {}",
                                 context.name_of(pass, t, slices.element(total.row, 0)),
                                 rounded_text(rounded, 6),
                                 forward ? "1" : rounded_text(total.lo / 2 + total.hi / 2, 3)),
          .why = forward
                     ? "no rounding of the inputs excuses probabilities that are this far from 1"
                     : "tied entries share the upstream gradient between them",
          .element = context.element_in_whole(pass, t, slices.element(total.row, 0)),
          .slice = total.row};
    }
  }
  return std::nullopt;
}

std::optional<Verdict> repeated_position(const CheckContext& context,
                                         const Recycled<ExpectedTensor>& expected) {
  for (size_t t = 0; t < expected.size(); ++t) {
    const Tensor& got = context.outcome.outputs[t];
    const std::vector<int64_t> tied = expected[t].group_with_repeat(got);
    if (tied.empty()) continue;
    const int64_t i = tied.back();
    return Verdict{.symptom = context.result_name(Pass::forward, t),
                   .message = fmt::format("{} = {}, which its row has already",
                                          context.name_of(Pass::forward, t, i), got.integer(i)),
                   .why = "tied entries may come in any order, but each comes once",
                   .element = context.element_in_whole(Pass::forward, t, i),
                   .slice = expected[t].slices.length > 0 ? expected[t].slices.slice_of(i) : -1};
  }
  return std::nullopt;
}

}  // namespace kerf
