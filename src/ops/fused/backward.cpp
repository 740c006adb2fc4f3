#include <algorithm>

#include "ops/fused/run.h"

// The vector-Jacobian product of a formula: those of its steps, from the last to the first.
namespace kerf::fused {
namespace {

using StepKind = Step::Kind;

template <class R>
class Backward {
 public:
  using B = Bound<R>;

  Backward(const Signature& signature, const Program& program, Evaluation<R>& e)
      : program_(program),
        e_(e),
        m_(e.m),
        run_(signature, program, e, nullptr),
        uses_(program.steps.size()) {
    for (size_t k = 0; k < program.results.size(); ++k) {
      if (!signature.outputs[k].dtype)
        send(program.results[k], signature.outputs[k].axes, e.out_grad[k].values);
    }
  }

  void fill_gradients() {
    for (size_t i = program_.steps.size(); i-- > 0;) {
      if (uses_[i].empty()) continue;
      const Step& step = program_.steps[i];
      Bounds<R> dy = total(i);
      if (step.kind == StepKind::input) {
        BoundTensor<R>& dx = e_.in_grad[step.index];
        if (dx.size() > 0) dx.values = std::move(dy);
        continue;
      }
      for (B& slope : dy) slope = m_.perturbed(m_.handed_on(slope));
      if (step.kind == StepKind::call) {
        through_call(step, run_.values[i], dy);
      } else {
        through_pointwise(step, dy);
      }
    }
    allow_for_other_formulas();
  }

 private:
  bool has_gradient(int step) const { return program_.steps[step].has_gradient; }

  // Adds a use of a step. Along the axes that it was broadcast to, the gradients add up.
  void send(int step, const Axes& axes, const Bounds<R>& gradient) {
    if (!has_gradient(step)) return;
    const Axes& own = program_.steps[step].axes;
    const Axes spread = without(axes, own);
    const int64_t length = count_elements(spread, e_.sizes);
    const std::vector<int64_t> from = places(axes, united(own, spread), e_.sizes);
    Bounds<R>& use = uses_[step].emplace_back(count_elements(own, e_.sizes));
    Bounds<R> terms(length);
    for (size_t i = 0; i < use.size(); ++i) {
      if (spread.empty()) {
        use[i] = gradient[from[i]];
        continue;
      }
      for (int64_t k = 0; k < length; ++k) terms[k] = m_.handed_on(gradient[from[i * length + k]]);
      use[i] = sum(m_, line_of(terms));
    }
  }

  Bounds<R> total(size_t step) const {
    const std::vector<Bounds<R>>& uses = uses_[step];
    Bounds<R> dy(uses[0].size()), terms(uses.size());
    for (size_t i = 0; i < dy.size(); ++i) {
      for (size_t k = 0; k < uses.size(); ++k) {
        terms[k] = uses.size() > 1 ? m_.handed_on(uses[k][i]) : uses[k][i];
      }
      dy[i] = run_.reordering.sum_of(terms);
      // Whether 0 · inf is ever formed depends on how the derivative is written.
      if (!dy[i].is_finite()) dy[i] = B::anything(dy[i].ideal);
    }
    return dy;
  }

  // dy times the other factors, and for a divisor x also times -1 / x².
  B product_slope(const Step& step, size_t argument, const B& dy, const Bounds<R>& x) {
    factors_.assign(1, {dy});
    for (size_t k = 0; k < x.size(); ++k) {
      if (k != argument) factors_.push_back({x[k], step.arguments[k].inverse});
    }
    const bool divisor = step.arguments[argument].inverse;
    if (divisor) factors_.insert(factors_.end(), 2, {x[argument], true});
    for (Factor<R>& factor : factors_) {
      if (m_.model.overflow) factor.span = span_of(factor.value);
    }
    B slope = run_.reordering.product_of(factors_);
    // As it was written, the chain passes through a pole there.
    for (size_t k = 0; m_.model.limit && k < x.size(); ++k) {
      if (step.arguments[k].was_divisor && x[k].contains(0)) slope = B::anything(slope.ideal);
    }
    return divisor ? -slope : slope;
  }

  B pointwise_slope(const Step& step, size_t argument, const B& dy, const Bounds<R>& x) {
    if (step.kind == StepKind::product) return product_slope(step, argument, dy, x);
    if (step.kind != StepKind::choice) return step.arguments[argument].inverse ? -dy : dy;
    const bool taken = (x[0].ideal != 0) == (argument == 1);
    const B ideal = taken ? dy : B::exact(0);
    // A kernel may multiply by its mask, and get NaN from a gradient that has overflowed.
    if (m_.model.overflow && !dy.is_finite()) return B::anything(ideal.ideal);
    return may_hold(x[0]) && may_fail(x[0]) ? ideal.joined(dy).joined({}) : ideal;
  }

  void through_pointwise(const Step& step, const Bounds<R>& dy) {
    const auto from = run_.sources(step);
    Bounds<R> x(from.size()), dx(dy.size());
    for (size_t argument = step.kind == StepKind::choice ? 1 : 0; argument < x.size(); ++argument) {
      if (!has_gradient(step.arguments[argument].step)) continue;
      for (size_t i = 0; i < dy.size(); ++i) {
        for (size_t k = 0; k < x.size(); ++k) {
          x[k] = run_.values[step.arguments[k].step].bounds[from[k][i]];
        }
        dx[i] = pointwise_slope(step, argument, dy[i], x);
      }
      send(step.arguments[argument].step, step.axes, dx);
    }
  }

  // The zeros of a maximum or a relu may come from such a mask too.
  static void allow_for_masks(const Op& op, Evaluation<R>& run) {
    const Bounds<R>& dy = run.out_grad[0].values;
    if (std::ranges::all_of(dy, &B::is_finite)) return;
    for (BoundTensor<R>& dx : run.in_grad) {
      for (int64_t i = 0; i < dx.size(); ++i) {
        const bool is_spared =
            op.is_elementwise() && dx.size() == std::ssize(dy) && dy[i].is_finite();
        if (dx[i].is(0) && !is_spared) dx[i] = B::anything(R(0));
      }
    }
  }

  void through_call(const Step& step, Value<R>& value, const Bounds<R>& dy) {
    const Op& op = *step.call.op;
    const std::vector<int64_t> from =
        places(step.axes, step.call.layout(op.outputs[0].axes), e_.sizes);
    std::vector<Bounds<R>> dx(op.inputs.size());
    auto place = from.begin();
    for (Evaluation<R>& run : value.runs) {
      BoundTensor<R> upstream{run.out[0].dtype, run.out[0].shape};
      while (upstream.size() < run.out[0].size()) upstream.values.push_back(dy[*place++]);
      differentiate(op, run, {std::move(upstream)});
      if (m_.model.overflow) allow_for_masks(op, run);
      for (size_t k = 0; k < dx.size(); ++k) {
        dx[k].insert(dx[k].end(), run.in_grad[k].values.begin(), run.in_grad[k].values.end());
      }
    }
    for (size_t k = 0; k < dx.size(); ++k) {
      if (op.inputs[k].role != Role::value) continue;
      send(step.arguments[k].step, step.call.layout(op.inputs[k].axes), dx[k]);
    }
  }

  // A backward kernel simplifies the chain rule by hand. Its terms hold the forward pass's factors
  // up to the third power, as 1 / sqrt(v)³ does, and it may multiply a zero with an infinity that
  // the chain never meets.
  void allow_for_other_formulas() const {
    if (!m_.model.overflow && !m_.model.limit) return;
    double exponent = 0;
    bool finite = true;
    for (size_t i = 0; i < run_.values.size(); ++i) {
      const Step& step = program_.steps[i];
      for (const Span& span : run_.values[i].spans) {
        exponent = std::max({exponent, span.up, step.kind == StepKind::input ? -span.down : 0});
      }
      for (const B& x : run_.values[i].bounds) finite &= x.is_finite() || step.kind == StepKind::number;
    }
    const bool open =
        3 * exponent > safe_exponent(m_.working.format) || (m_.model.limit && !finite);
    const R lost = m_.model.overflow && !open ? m_.working.min_normal * std::exp2(3 * exponent) : 0;
    for (BoundTensor<R>& gradient : e_.in_grad) {
      for (B& dx : gradient.values) {
        dx = open ? B::anything(dx.ideal) : B{dx.ideal, dx.lo - lost, dx.hi + lost, dx.may_nan};
      }
    }
  }

  const Program& program_;
  Evaluation<R>& e_;
  const Arithmetic<R>& m_;
  Run<R> run_;
  std::vector<std::vector<Bounds<R>>> uses_;  // by step: what each use sends back
  std::vector<Factor<R>> factors_;
};

}  // namespace

Formula backward_pass(const Signature& signature, const Program& program) {
  return [&]<class R>(Evaluation<R>& e) { Backward<R>(signature, program, e).fill_gradients(); };
}

}  // namespace kerf::fused
