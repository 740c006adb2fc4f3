#include "triage/plainer_values.h"

#include <bit>
#include <cmath>

#include "generate/patterns.h"
#include "signature/structure.h"
#include "triage/identity.h"

namespace kerf {
namespace {

template <class Edit>
Case with_values(const Space& space, Case c, Edit edit) {
  // Moved to elsewhere in its range, an ordinary argument is no plainer, and meets other faults.
  const bool is_plain = space.op.is_elementwise() && value_classes(space.op, c) == 0;
  for (const int i : space.value_operands()) edit(c.operands[i]);
  if (!is_plain) space.ranges.confine(c);
  space.apply_pins(c);
  return c;
}

// Replaces each exotic element of some classes, and with `rest` also the ordinary ones.
Case with_stand_ins(const Space& space, const Case& c, double large, std::optional<double> rest,
                    ValueClasses replaced = UINT8_MAX) {
  return with_values(space, c, [&](Tensor& tensor) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const ValueClasses classes = classify_element(tensor, i);
      const double size = (classes & (kTiny | kSubnormal)) != 0 && !rest ? 1 / large : large;
      if ((classes & replaced) != 0) tensor.set_real(i, tensor.real(i) < 0 ? -size : size);
      if (classes == 0 && rest) tensor.set_real(i, *rest);
    }
  });
}

// Moves all the numbers alike, which keeps their distances.
Case around_zero(const Space& space, const Case& c) {
  double least = kInfinity, most = -kInfinity;
  for (const int operand : space.value_operands()) {
    for (int64_t i = 0; i < c.operands[operand].size(); ++i) {
      least = std::min(least, c.operands[operand].real(i));
      most = std::max(most, c.operands[operand].real(i));
    }
  }
  const double middle = std::round(least / 2 + most / 2);
  if (!std::isfinite(middle)) return c;
  return with_values(space, c, [&](Tensor& tensor) {
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, tensor.real(i) - middle);
  });
}

std::vector<Case> plain_variants(const Space& space, const Case& c) {
  std::vector<Case> variants = {with_stand_ins(space, c, 8, std::nullopt),
                                with_stand_ins(space, c, 1000, std::nullopt),
                                with_stand_ins(space, c, 1, 0.0)};
  // Patterns seldom give attributes that suit each other, as a random op's bounds must.
  Case defaults = c;
  for (const int i : space.value_operands()) {
    const std::vector<double>& values = space.op.operand(i).values;
    if (!values.empty() && !space.pinned[i]) defaults.operands[i].set_real(0, values.front());
  }
  if (space.op.samples && defaults != c) {
    // A bias may need a wide range, and yet no huge bound.
    const Case centred = around_zero(space, c);
    variants.insert(variants.begin(), defaults);
    if (value_classes(space.op, centred) < value_classes(space.op, c)) variants.push_back(centred);
  }
  Rng rng(0);
  for (const Pattern pattern : {Pattern::small_integers, Pattern::ordinary, Pattern::rising,
                                Pattern::falling, Pattern::negative, Pattern::spike_last}) {
    variants.push_back(with_values(space, c, [&](Tensor& tensor) {
      fill_tensor(tensor, tensor.shape().rank() - 1, {pattern}, rng);
    }));
  }
  return variants;
}

// Another kind of input is likely to fail for another reason.
bool is_fair(const Space& space, const Case& variant, const Case& original) {
  const std::string_view kind = validity_of(space.op, variant, space.choices).kind;
  return space.sendable(variant) &&
         is_within(kind, validity_of(space.op, original, space.choices).kind);
}

// Garbage that was read from beside a buffer is a memory fault, which the other guard shows.
std::optional<Failure> with_other_guard(const Failure& failure, const Probe& probe) {
  if (failure.verdict.check == Check::memory || failure.verdict.check == Check::hang)
    return std::nullopt;
  for (const Guard end : {Guard::after, Guard::before}) {
    if (end == failure.c.guard) continue;
    Case moved = failure.c;
    moved.set_guard(end);
    const std::optional<Verdict> stray = probe(moved).verdict;
    if (stray && stray->check == Check::memory) return Failure{moved, *stray};
  }
  return std::nullopt;
}

std::optional<Failure> with_plain_values(const Space& space, const Failure& failure,
                                         const Probe& probe, bool& undecided) {
  std::optional<Failure> alike, slight;
  for (const Case& variant : plain_variants(space, failure.c)) {
    if (!is_fair(space, variant, failure.c)) continue;
    const Judgement judgement = probe(variant);
    const std::optional<Verdict>& plain = judgement.verdict;
    undecided |= judgement.sharp_elements < judgement.elements;
    if (!plain || !accounts_for(*plain, failure.verdict)) continue;
    const bool is_plain = plain->check == Check::value || !judges_numbers(plain->check);
    if (is_plain && plain->grade != Grade::last_digits) {
      undecided = false;
      return Failure{variant, *plain};
    }
    // Another variant may show that the same fault loses leading digits.
    if (is_plain && !slight) slight = {variant, *plain};
    if (!alike) alike = {variant, *plain};
  }
  undecided &= !slight;
  return slight ? slight : alike;
}

// If it takes one exotic class, the others may still be bystanders.
std::optional<Failure> with_one_class_less(const Space& space, const Failure& failure,
                                           const Probe& probe) {
  const ValueClasses classes = value_classes(space.op, failure.c);
  for (ValueClasses one = 1; one < classes && !std::has_single_bit(classes); one *= 2) {
    const Case variant = with_stand_ins(space, failure.c, 1000, std::nullopt, one);
    if (value_classes(space.op, variant) >= classes || !is_fair(space, variant, failure.c))
      continue;
    const std::optional<Verdict> plainer = probe(variant).verdict;
    if (!plainer) continue;
    // A NaN that is lost leaves whatever its neighbour holds, be that a number or an infinity.
    const bool still_nonfinite =
        plainer->check == Check::nonfinite && failure.verdict.check == Check::nonfinite;
    if (still_nonfinite || accounts_for(*plainer, failure.verdict))
      return Failure{variant, *plainer};
  }
  return std::nullopt;
}

Case with_zeros(Case c, int operand, int64_t from, int64_t to) {
  for (int64_t i = from; i < to; ++i) c.operands[operand].set_bits(i, 0);
  return c;
}

// A narrow accumulator would excuse anything in a long sum, and nothing in a sum of few terms. So a
// fault that keeps showing while ever more terms become zero is not one of precision.
std::optional<Failure> with_fewer_terms(const Space& space, const Failure& failure,
                                        const Probe& probe) {
  const int operand = space.value_operands().front();
  Case c = failure.c;
  for (int64_t from = 0, to = c.operands[operand].size(); to - from > 1;) {
    const int64_t middle = (from + to) / 2;
    std::optional<Verdict> verdict;
    for (const bool keep_front : {true, false}) {
      Case half =
          keep_front ? with_zeros(c, operand, middle, to) : with_zeros(c, operand, from, middle);
      if (is_fair(space, half, failure.c)) verdict = probe(half).verdict;
      if (!verdict) continue;
      c = std::move(half);
      (keep_front ? to : from) = middle;
      break;
    }
    if (!verdict) break;
    if (verdict->severity == Severity::error) return Failure{c, *verdict};
  }
  return std::nullopt;
}

// Moved inputs excuse as much in a long sum, since they no longer add up exactly.
std::optional<Failure> in_a_short_sum(const Space& space, const Failure& failure,
                                      const Probe& probe) {
  constexpr int64_t kLong = 256;
  const int operand = space.value_operands().front();
  const bool is_long = failure.c.operands[operand].size() >= kLong;
  const Check check = failure.verdict.check;
  if (check != Check::precision && (check != Check::conditioning || !is_long)) return std::nullopt;
  std::optional<Failure> error = with_fewer_terms(space, failure, probe);
  if (error || !is_long) return error;
  // The rounding of a large total may have hidden the fault on the way.
  Failure balanced = failure;
  Tensor& terms = balanced.c.operands[operand];
  Rng rng(0);
  fill_tensor(terms, terms.shape().rank() - 1, {Pattern::alternating}, rng);
  return with_fewer_terms(space, balanced, probe);
}

}  // namespace

Failure simplify_values(const Space& space, const Failure& failure, const Probe& probe) {
  if (const auto stray = with_other_guard(failure, probe))
    return simplify_values(space, *stray, probe);
  // Such a case is mostly zeros, and its variants would not fit in memory or in a file.
  if (input_elements(space.op, failure.c) > kMaxElements) return failure;
  const Check check = failure.verdict.check;
  if (const auto error = in_a_short_sum(space, failure, probe))
    return simplify_values(space, *error, probe);
  const bool plain_already = value_classes(space.op, failure.c) == 0 &&
                             validity_of(space.op, failure.c, space.choices).kind.empty();
  const bool is_settled = plain_already && (check == Check::value || !judges_numbers(check));
  if (is_settled && failure.verdict.grade != Grade::last_digits) return failure;

  Failure bare = failure;
  if (judges_numbers(check) && !failure.verdict.is_in_gradient()) bare.c.output_grads.clear();
  bool undecided = false;
  const std::optional<Failure> plain = with_plain_values(space, bare, probe, undecided);
  if (is_settled) return plain && plain->verdict.grade != Grade::last_digits ? *plain : failure;
  if (!plain) {
    if (const auto plainer = with_one_class_less(space, bare, probe))
      return simplify_values(space, *plainer, probe);
  }
  Failure plainest = plain.value_or(failure);
  plainest.undecided = undecided;
  return plainest;
}

}  // namespace kerf
