// Pointwise losses that are weighted or reduced.
#include "ops/extensions/delegation.h"
#include "ops/losses/reduced.h"

namespace kerf::reduced_losses {
namespace {

template <class R>
Evaluation<R> evaluate_base(const Op& op, const Op& base, const Evaluation<R>& e) {
  return base_results(base, e, base_operands(op, base, e));
}

// For losses that are each multiplied by a factor. A kernel may apply it to the upstream gradient,
// or last.
template <class R>
void differentiate_scaled(const Op& op, const Op& base, Evaluation<R>& e, Line<R> dy,
                          Line<R> factors) {
  const Arithmetic<R>& m = e.m;
  Evaluation<R> first = evaluate_base(op, base, e), last = first;
  Recycled<BoundTensor<R>> scaled = first.out, plain = first.out;
  for (int64_t i = 0; i < dy.size; ++i) {
    plain[0][i] = dy[i];
    scaled[0][i] = m.handed_on(m.mul(dy[i], factors[i]));
  }
  differentiate(base, first, std::move(scaled));
  differentiate(base, last, std::move(plain));
  for (size_t input = 0; input < base.inputs.size(); ++input) {
    for (int64_t i = 0; i < e.in_grad[input].size(); ++i) {
      const Bound<R> slope =
          first.in_grad[input][i].joined(m.mul(m.handed_on(last.in_grad[input][i]), factors[i]));
      e.in_grad[input][i] = slope.may_nan ? Bound<R>::anything(slope.ideal) : slope;
    }
  }
}

template <class R>
void weigh(const Op& op, const Op& base, Evaluation<R>& e) {
  Evaluation<R> losses = evaluate_base(op, base, e);
  // The weight multiplies what the loss has lost, so the limit on that holds before it.
  if (const std::optional<Model> strict = without_tail(e.m.model)) {
    const Arithmetic<R> m(*strict);
    limit_tail(losses.out[0].values,
               evaluate(base, m, e.choices, base_operands(op, base, e), e.dtype).out[0].values);
  }
  for (int64_t i = 0; i < e.out[0].size(); ++i) {
    const Bound<R> loss = e.m.handed_on(losses.out[0][i]);
    const Bound<R>& weight = e.in[base.inputs.size()][i];
    const Bound<R> y = e.m.mul(loss, weight);
    // A weight of 0 may also stand for leaving the element out.
    e.out[0][i] = weight.contains(0) && !loss.is_finite() ? y.joined({}) : y;
  }
}

const Extension kElementWeight({
    .name = "weight",
    .summary = "each loss is multiplied by its weight",
    .fits = of_family({"bce_with_logits"}),
    .apply =
        [](Op& op, const Op& base) {
          op.inputs.push_back(
              {.name = "weight", .dims = {"n"}, .wants_gradient = false, .if_absent = 1});
          op.limits_tail_by_step = true;
          op.forward = [&]<class R>(Evaluation<R>& e) { weigh(op, base, e); };
          op.backward = [&]<class R>(Evaluation<R>& e) {
            differentiate_scaled(op, base, e, e.out_grad[0].line(),
                                 e.in[base.inputs.size()].line());
          };
        },
});

template <class R>
Bound<R> count_of(const Evaluation<R>& e) {
  return e.m.constant(R(e.in[0].size()));
}

template <class R>
void reduce(const Op& op, const Op& base, Evaluation<R>& e) {
  Bounds<R> terms = evaluate_base(op, base, e).out[0].values;
  for (Bound<R>& term : terms) term = e.m.handed_on(term);
  e.out[0][0] = is_mean(e.in[op.find_operand("reduction")]) ? mean_loss(e.m, terms, count_of(e))
                                                            : sum(e.m, line_of(terms));
}

template <class R>
void differentiate_reduced(const Op& op, const Op& base, Evaluation<R>& e) {
  const int64_t count = e.in[0].size();
  const bool averages = is_mean(e.in[op.find_operand("reduction")]);
  const Bound<R> one = Bound<R>::exact(1), factor = averages ? e.m.div(one, count_of(e)) : one;
  differentiate_scaled(op, base, e, {&e.out_grad[0][0], count, 0}, {&factor, count, 0});
}

const Extension kOverElements({
    .name = "reduction",
    .summary = "y is the mean or the sum of all those",
    .stage = Extension::Stage::results,
    .fits = of_family({"bce_with_logits", "huber", "kl_div"}),
    .apply =
        [](Op& op, const Op& base) {
          add_reduction(op);
          op.forward = [&]<class R>(Evaluation<R>& e) { reduce(op, base, e); };
          op.backward = [&]<class R>(Evaluation<R>& e) { differentiate_reduced(op, base, e); };
        },
});

}  // namespace
}  // namespace kerf::reduced_losses
