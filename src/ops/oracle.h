#pragma once

#include <optional>
#include <vector>

#include "ops/op.h"

// Running an op's oracle. Operands are bounds, so one oracle's outputs can feed another.
namespace kerf {

// Every element is exact.
template <class R>
BoundTensor<R> to_bounds(const Tensor& tensor);

// A tensor of numbers as the model lets a kernel read it.
template <class R>
BoundTensor<R> read_numbers(const Arithmetic<R>& m, const Tensor& tensor, bool may_perturb);

// A case's operands as the model lets a kernel read them.
template <class R>
Recycled<BoundTensor<R>> read_operands(const Op& op, const Arithmetic<R>& m, const Case& c);

// The operands may have any form. Throws Error if they do not fit together.
template <class R>
Evaluation<R> evaluate(const Op& op, const Arithmetic<R>& m, const Choices& choices,
                       Recycled<BoundTensor<R>> operands, std::optional<DType> kernel_dtype = {});

// Fills `in_grad`, which stays empty for inputs that have no gradient. `out_grad` has the call's
// form.
template <class R>
void differentiate(const Op& op, Evaluation<R>& evaluation, Recycled<BoundTensor<R>> out_grad);

// The model for limit_tail's `strict`. Nothing if there is no tail to limit: approximate functions
// are allowed their absolute error in full.
inline std::optional<Model> without_tail(Model model) {
  if (!model.tail || model.approximate) return std::nullopt;
  model.tail = false;
  return model;
}

// Holds results under the `tail` model to the most that being accurate only absolutely may cost.
// `strict` are the same results without it.
template <class R>
void limit_tail(Bounds<R>& lax, const Bounds<R>& strict) {
  constexpr double kTailLimit = 64 * kSingle.roundoff();
  for (size_t i = 0; i < lax.size(); ++i) {
    lax[i].lo = real::min(strict[i].lo, real::max(lax[i].lo, strict[i].lo - kTailLimit));
    lax[i].hi = real::max(strict[i].hi, real::min(lax[i].hi, strict[i].hi + kTailLimit));
    lax[i].may_nan = strict[i].may_nan;
  }
}

// `out` and `in_grad` in the call's form. The gradient of an input that was broadcast is a sum.
template <class R>
Recycled<BoundTensor<R>> arranged_outputs(const Op& op, const Evaluation<R>& evaluation,
                                          Recycled<BoundTensor<R>> outputs);
template <class R>
Recycled<BoundTensor<R>> arranged_gradients(const Op& op, const Evaluation<R>& evaluation,
                                            Recycled<BoundTensor<R>> gradients);

}  // namespace kerf
