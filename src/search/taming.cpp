#include "search/taming.h"

#include <bit>
#include <cmath>

#include "generate/patterns.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// Whether the fault behind `plain` would also account for `exotic`.
bool accounts_for(const Verdict& plain, const Verdict& exotic) {
  if (plain.same_failure(exotic)) return true;
  if (!judges_numbers(exotic.check) || plain.severity != Severity::error) return false;
  if (plain.check != Check::value && plain.check != Check::batch) return false;
  // A few wrong digits do not explain a NaN.
  return exotic.check != Check::nonfinite || plain.gross || !exotic.gross;
}

template <class Edit>
Case with_values(const Space& space, Case c, Edit edit) {
  for (const int i : space.value_operands()) edit(c.operands[i]);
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

std::vector<Case> plain_variants(const Space& space, const Case& c) {
  std::vector<Case> variants = {with_stand_ins(space, c, 8, std::nullopt),
                                with_stand_ins(space, c, 1000, std::nullopt),
                                with_stand_ins(space, c, 1, 0.0)};
  Rng rng(0);
  for (const Pattern pattern : {Pattern::small_integers, Pattern::ordinary, Pattern::rising,
                                Pattern::falling, Pattern::negative, Pattern::spike_last}) {
    variants.push_back(with_values(space, c, [&](Tensor& tensor) {
      fill_tensor(tensor, tensor.shape().rank() - 1, {pattern}, rng);
    }));
  }
  return variants;
}

}  // namespace

Failure tame(const Space& space, const Failure& failure, const Probe& probe) {
  const Verdict& verdict = failure.verdict;
  // Garbage that was read from beside a buffer is a memory fault, which the other guard shows.
  if (verdict.check != Check::memory && verdict.check != Check::hang) {
    Case flipped = failure.c;
    flipped.guard = flipped.guard == Guard::after ? Guard::before : Guard::after;
    const std::optional<Verdict> stray = probe(flipped).verdict;
    if (stray && stray->check == Check::memory) return tame(space, {flipped, *stray}, probe);
  }

  const std::string_view kind = validity_of(space.op, failure.c, space.choices).kind;
  const bool plain_already = value_classes(space.op, failure.c) == 0 && kind.empty();
  if (plain_already && (verdict.check == Check::value || !judges_numbers(verdict.check)))
    return failure;

  Case original = failure.c;
  if (judges_numbers(verdict.check) && verdict.symptom != kInGradient)
    original.output_grads.clear();
  const auto is_fair = [&](const Case& variant) {
    const std::string_view variant_kind = validity_of(space.op, variant, space.choices).kind;
    return space.sendable(variant) && (variant_kind.empty() || variant_kind == kind);
  };
  std::optional<Failure> alike;
  bool undecided = false;
  for (const Case& variant : plain_variants(space, original)) {
    if (!is_fair(variant)) continue;
    const Judgement judgement = probe(variant);
    const std::optional<Verdict>& plain = judgement.verdict;
    undecided |= judgement.sharp_elements < judgement.elements;
    if (!plain || !accounts_for(*plain, verdict)) continue;
    if (plain->check == Check::value || !judges_numbers(plain->check)) return {variant, *plain};
    if (!alike) alike = {variant, *plain};
  }
  // If it takes one exotic class, the others may still be bystanders.
  const ValueClasses classes = value_classes(space.op, original);
  for (ValueClasses one = 1; !alike && one < classes && !std::has_single_bit(classes); one *= 2) {
    const Case variant = with_stand_ins(space, original, 1000, std::nullopt, one);
    if (value_classes(space.op, variant) >= classes || !is_fair(variant)) continue;
    const std::optional<Verdict> plainer = probe(variant).verdict;
    if (plainer && accounts_for(*plainer, verdict)) return tame(space, {variant, *plainer}, probe);
  }
  Failure plainest = alike.value_or(failure);
  plainest.undecided = undecided;
  return plainest;
}

}  // namespace kerf
