#include "judge/grades.h"

#include "judge/comparison.h"
#include "judge/lax_models.h"

namespace kerf {
namespace {

using Elements = Recycled<int64_t>;

// Some elements of a call, as a call of their own.
class SomeElements {
 public:
  SomeElements(const CheckContext& whole, std::span<const int64_t> elements)
      : elements_(elements),
        c_(only_elements(whole.c, elements)),
        outcome_{.outputs = {whole.outcome.outputs[0].take(0, elements)}},
        context_{whole.kernel, c_, outcome_, whole.caller, whole.scrutiny, whole.validity} {}

  Comparison compare(const Model& model, Enclosure enclosure) const {
    Recycled<const Choices*> choices;
    for (const Choices& open : context_.kernel.choices) {
      if (context_.kernel.op->output_dtype(0, c_, open) == outcome_.outputs[0].dtype())
        choices.push_back(&open);
    }
    return {context_, Pass::forward, choices, model, enclosure};
  }

  // By their numbers in the whole call.
  Elements misses(const Comparison& comparison) const {
    Elements missed;
    for (const Miss& miss : comparison.misses()) {
      // IEEE 754 lets a signalling NaN give NaN where a quiet one would be ignored.
      const Tensor& x = c_.operands[0];
      const uint64_t quiet = uint64_t{1} << (format_of(x.dtype()).precision - 2);
      const bool signals = std::isnan(x.real(miss.element)) && (x.bits(miss.element) & quiet) == 0;
      if (!signals || !std::isnan(outcome_.outputs[0].real(miss.element)))
        missed.push_back(elements_[miss.element]);
    }
    return missed;
  }

 private:
  std::span<const int64_t> elements_;
  Case c_;
  Outcome outcome_;
  CheckContext context_;
};

Elements misses_among(const CheckContext& context, const Elements& elements, const Model& model,
                      Enclosure enclosure) {
  if (elements.empty()) return {};
  const SomeElements excerpt(context, elements);
  return excerpt.misses(excerpt.compare(model, enclosure));
}

Elements without(const Elements& all, const Elements& some) {
  Elements rest;
  std::set_difference(all.begin(), all.end(), some.begin(), some.end(), std::back_inserter(rest));
  return rest;
}

void grade_suspects(const CheckContext& context, const Elements& suspects, Grades& grades) {
  const Model& model = context.kernel.model;
  Elements failing = misses_among(context, suspects, model, Enclosure::outer);
  // Between the two screens, only MPFR can say.
  const Elements close = misses_among(context, without(suspects, failing), model, Enclosure::exact);
  failing.insert(failing.end(), close.begin(), close.end());
  std::sort(failing.begin(), failing.end());
  const Model laxest = lax_models(*context.kernel.op, model).back().model;
  Elements errors = misses_among(context, failing, laxest, Enclosure::outer);
  Elements ordinary = without(failing, errors);
  std::erase_if(ordinary, [&](int64_t i) {
    return (classify_element(context.c.operands[0], i) & kExtreme) != 0;
  });
  if (is_float(context.outcome.outputs[0].dtype())) {
    for (const int64_t i : misses_among(context, ordinary, ceiling_over(model), Enclosure::outer))
      errors.push_back(i);
    std::sort(errors.begin(), errors.end());
  }
  const Tensor& y = context.outcome.outputs[0];
  for (const int64_t i : errors) grades.add_failure(Severity::error, i, y.real(i));
  for (const int64_t i : without(failing, errors))
    grades.add_failure(Severity::warning, i, y.real(i));
}

}  // namespace

double error_in_ulps(double got, const Allowed& allowed, const FloatFormat& format) {
  if (allowed.is_open() || !std::isfinite(got) || !std::isfinite(format.round(allowed.ideal)))
    return -1;
  // Just below a power of two, the ULP is that of the binade below.
  const bool shrinks = allowed.excess * allowed.ideal < 0;
  const double ulp = format.ulp(shrinks ? std::nextafter(allowed.ideal, 0.0) : allowed.ideal);
  const double excess = kDouble.ulp(allowed.ideal) / ulp * allowed.excess;
  return std::min(std::abs((got - allowed.ideal) / ulp - excess), kDouble.max());
}

Case only_elements(const Case& c, std::span<const int64_t> elements) {
  Case part{c.op, c.dtype, {c.operands[0].take(0, elements)}};
  part.operands.insert(part.operands.end(), c.operands.begin() + 1, c.operands.end());
  return part;
}

void grade_each(const CheckContext& context, std::span<const int64_t> elements, Grades& grades) {
  if (elements.empty()) return;
  const SomeElements excerpt(context, elements);
  const Comparison comparison = excerpt.compare(context.kernel.model, Enclosure::inner);
  const ExpectedTensor& expected = comparison.closest()[0];
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    grades.sharp += int{expected.is_sharp(i)};
    // Which number a NaN may give is a convention, and no matter of accuracy.
    if (!is_float(expected.dtype) || std::isnan(context.c.operands[0].real(elements[i]))) continue;
    const double got = context.outcome.outputs[0].real(elements[i]);
    grades.add_error(error_in_ulps(got, expected.floats[i], format_of(expected.dtype)),
                     elements[i]);
    grades.worst_ratio = std::max(grades.worst_ratio, expected.ratio(got, i));
  }
  if (!comparison.misses().empty()) grade_suspects(context, excerpt.misses(comparison), grades);
}

}  // namespace kerf
