#include "ops/fused/run.h"

#include <algorithm>

namespace kerf::fused {
namespace {

using StepKind = Step::Kind;

// The most that being accurate only absolutely may cost one op, before later steps scale it.
constexpr double kTailLimit = 64 * kSingle.roundoff();

// 1, 0, or both where the intervals leave it open. With `open_ties`, equal numbers do too.
template <class R>
Bound<R> compared(const std::string& sign, const Bound<R>& a, const Bound<R>& b, bool open_ties) {
  const bool unequal = sign == "!=";
  const bool if_less = unequal || sign[0] == '<', if_greater = unequal || sign[0] == '>';
  const bool if_equal = !unequal && sign.back() == '=';
  const bool ideal = a.ideal < b.ideal    ? if_less
                     : a.ideal > b.ideal  ? if_greater
                     : a.ideal == b.ideal ? if_equal
                                          : unequal;
  Bound<R> truth{R(ideal ? 1 : 0), R(1), R(0)};
  const auto allow = [&](bool possible, bool holds) {
    if (possible) truth = truth.joined(Bound<R>::exact(holds ? 1 : 0));
  };
  const bool tied = a.lo <= b.hi && b.lo <= a.hi && !a.only_nan() && !b.only_nan();
  allow(a.lo < b.hi, if_less);
  allow(a.hi > b.lo, if_greater);
  allow(tied, if_equal);
  allow(tied && open_ties, !if_equal);
  allow(a.may_nan || b.may_nan, unequal);
  return truth;
}

template <class R>
Bound<R> chosen(const Bound<R>& condition, const Bound<R>& a, const Bound<R>& b) {
  if (!may_fail(condition)) return a;
  if (!may_hold(condition)) return b;
  return condition.ideal == 0 ? b.joined(a) : a.joined(b);
}

template <class R>
Bound<R> spread(const Bound<R>& y, const R& lost) {
  return real::isfinite(lost) ? give_or_take(y, lost) : y;
}

template <class R>
R mass_of(const Value<R>& value, int64_t i) {
  return value.masses.empty() ? value.bounds[i].magnitude() : value.masses[i];
}

bool is_square(const Step& step) {
  const std::vector<Argument>& factors = step.arguments;
  return factors.size() % 2 == 0 &&
         std::all_of(factors.begin(), factors.end(),
                     [&](const Argument& factor) { return factor.step == factors[0].step; });
}

// For each step, a bit for each input that it depends on.
std::vector<uint32_t> inputs_behind(const Program& program) {
  std::vector<uint32_t> all;
  all.reserve(program.steps.size());
  for (const Step& step : program.steps) {
    uint32_t inputs = step.kind == StepKind::input ? 1U << static_cast<unsigned>(step.index) : 0;
    for (const Argument& argument : step.arguments) inputs |= all[argument.step];
    all.push_back(inputs);
  }
  return all;
}

// A sum may be NaN only as inf - inf, between terms that share an input. A kernel that takes that
// out as a factor, as Horner's rule does, never subtracts the infinities.
template <class R>
Bound<R> or_factored(const Bound<R>& sum, const Bounds<R>& terms, const Step& step,
                     const Program& program, const Model& model) {
  if (!model.limit || !sum.only_nan()) return sum;
  const std::vector<uint32_t> inputs = inputs_behind(program);
  uint32_t rising = 0, falling = 0;
  for (size_t k = 0; k < terms.size(); ++k) {
    if (terms[k].only_nan()) return sum;
    if (terms[k].lo == kInfinity) rising |= inputs[step.arguments[k].step];
    if (terms[k].hi == -kInfinity) falling |= inputs[step.arguments[k].step];
  }
  return (rising & falling) != 0 ? Bound<R>::anything(sum.ideal) : sum;
}

}  // namespace

template <class R>
Run<R>::Run(const Signature& signature, const Program& program, const Evaluation<R>& whole,
            std::vector<BoundTensor<R>>* outputs)
    : reordering(whole.m),
      values(program.steps.size()),
      signature_(signature),
      program_(program),
      whole_(whole),
      m_(whole.m),
      outputs_(outputs) {
  for (size_t i = signature.inputs.size(); i < whole.in.size(); ++i) {
    scalars_.push_back(static_cast<double>(whole.in[i][0].ideal));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const Step& step = program.steps[i];
    if (!step.is_needed) continue;
    Candidates one_of;
    values[i] = step.is_leaf()               ? leaf(step)
                : step.kind == StepKind::sum     ? sum_step(step)
                : step.kind == StepKind::product ? product_step(step)
                : step.kind == StepKind::call    ? call_step(step, one_of)
                                             : selecting_step(step);
    if (outputs != nullptr) write_outputs(static_cast<int>(i), one_of);
    hand_on(step, values[i]);
  }
}

template <class R>
std::vector<std::vector<int64_t>> Run<R>::sources(const Step& step) const {
  std::vector<std::vector<int64_t>> all;
  all.reserve(step.arguments.size());
  for (const Argument& argument : step.arguments) {
    all.push_back(places(program_.steps[argument.step].axes, step.axes, whole_.sizes));
  }
  return all;
}

template <class R>
Bound<R> Run<R>::constant(double number) const {
  // A decimal that takes all of a double's bits has been rounded already.
  const bool exact = m_.step.format.round(number) == number && kSingle.round(number) == number;
  return exact || !std::isfinite(number) ? B::exact(number) : m_.constant(R(number));
}

template <class R>
Value<R> Run<R>::leaf(const Step& step) const {
  if (step.kind == StepKind::input) return {whole_.in[step.index].values};
  if (step.kind == StepKind::position) {
    Value<R> positions;
    for (int64_t i = 0; i < whole_.sizes[step.index]; ++i)
      positions.bounds.push_back(B::exact(R(i)));
    return positions;
  }
  if (step.kind == StepKind::size) return {{constant(static_cast<double>(whole_.sizes[step.index]))}};
  return {{constant(step.kind == StepKind::scalar ? scalars_[step.index] : step.number)}};
}

template <class R>
Value<R> Run<R>::sum_step(const Step& step) const {
  const auto from = sources(step);
  Value<R> total;
  for (size_t k = 0; k < from.size(); ++k) total.terms += value_of(step, k).terms;
  total.bounds.reserve(from[0].size());
  Bounds<R> terms(from.size());
  for (size_t i = 0; i < from[0].size(); ++i) {
    Span span;
    for (size_t k = 0; k < from.size(); ++k) {
      const Value<R>& term = value_of(step, k);
      terms[k] = step.arguments[k].inverse ? -term.bounds[from[k][i]] : term.bounds[from[k][i]];
      if (m_.model.overflow) span = span.joined(term.spans[from[k][i]]);
    }
    B& y = total.bounds.emplace_back(reordering.sum_of(terms));
    y = or_factored(y, terms, step, program_, m_.model);
    if (m_.model.overflow) total.spans.push_back(span);
    if (total.terms == 0) continue;
    // A long sum may start from the other terms, as from a bias. All is then one sum.
    R mass = 0;
    int present = 0;
    for (size_t k = 0; k < from.size(); ++k) {
      const R own = mass_of(value_of(step, k), from[k][i]);
      mass += own;
      present += own > 0 ? 1 : 0;
    }
    total.masses.push_back(mass);
    if (present < 2) continue;
    y = spread(y, mass * total.terms * m_.accumulator.u);
    if (m_.model.overflow && real::isfinite(mass) && mass * 2 > m_.accumulator.max) {
      y = B::anything(y.ideal);
    }
  }
  return total;
}

template <class R>
Value<R> Run<R>::product_step(const Step& step) const {
  const auto from = sources(step);
  Value<R> product;
  product.bounds.reserve(from[0].size());
  std::vector<Factor<R>> factors(from.size());
  const bool square = is_square(step);
  for (size_t i = 0; i < from[0].size(); ++i) {
    bool either_sign = false, no_limit = false;
    for (size_t k = 0; k < from.size(); ++k) {
      const Argument& argument = step.arguments[k];
      const Value<R>& source = value_of(step, k);
      const B& x = source.bounds[from[k][i]];
      factors[k] = {x, argument.inverse, m_.model.overflow ? source.spans[from[k][i]] : Span{}};
      const bool by_zero = argument.inverse && x.contains(0);
      // Kernels differ on the sign of a zero that they compute.
      either_sign |= by_zero && x.is(0) && !program_.steps[argument.step].is_leaf();
      // inf·(a + b) and inf·a + inf·b may be an infinity and NaN.
      no_limit |= m_.model.limit && argument.crosses_sum && !x.only_nan() &&
                  (by_zero || (!argument.inverse && x.magnitude() == kInfinity));
    }
    B& y = product.bounds.emplace_back(reordering.product_of(factors));
    if (square && y.lo < 0) y.lo = 0;
    if (either_sign) y = y.joined(-y);
    if (no_limit) y = B::anything(y.ideal);
    if (m_.model.overflow) product.spans.push_back(span_of(factors));
  }
  if (!square) allow_for_scaled_terms(step, from, product);
  return product;
}

// The factors of a long sum may be applied to each of its terms, which then round, and so do the
// partial sums that were exact.
template <class R>
void Run<R>::allow_for_scaled_terms(const Step& step, const std::vector<std::vector<int64_t>>& from,
                                    Value<R>& product) const {
  size_t summed = 0;
  while (summed < from.size() &&
         (value_of(step, summed).terms == 0 || step.arguments[summed].inverse)) {
    ++summed;
  }
  if (summed == from.size()) return;
  const Value<R>& sum = value_of(step, summed);
  product.terms = sum.terms;
  for (size_t i = 0; i < from[0].size(); ++i) {
    R mass = sum.masses[from[summed][i]];
    for (size_t k = 0; k < from.size(); ++k) {
      if (k == summed) continue;
      const B& x = value_of(step, k).bounds[from[k][i]];
      mass *=
          step.arguments[k].inverse ? m_.exact_quotient(B::exact(1), x).magnitude() : x.magnitude();
    }
    R share = reordering.grid().u * static_cast<double>(from.size());
    if (sum.bounds[from[summed][i]].is_point()) share += m_.accumulator.u * sum.terms;
    const B before = product.bounds[i];
    product.bounds[i] = spread(before, mass * share);
    // Terms of one sign, such as squares, keep it.
    if (before.lo >= 0 && before.hi * 2 >= mass) {
      product.bounds[i].lo = real::max(product.bounds[i].lo, 0);
    }
    product.masses.push_back(mass);
  }
}

template <class R>
Value<R> Run<R>::selecting_step(const Step& step) const {
  const auto from = sources(step);
  Value<R> value;
  value.bounds.reserve(from[0].size());
  for (size_t i = 0; i < from[0].size(); ++i) {
    const auto x = [&](size_t k) -> const B& { return value_of(step, k).bounds[from[k][i]]; };
    // What cancels on the way to a comparison is no magnitude of its result.
    const auto side = [&](size_t k) {
      return m_.model.cancellation > 0 ? B::exact(x(k).ideal) : x(k);
    };
    // At a kink, either branch's gradient passes.
    value.bounds.push_back(step.kind == StepKind::stored ? m_.stored(x(0))
                           : step.kind == StepKind::choice
                               ? chosen(x(0), x(1), x(2))
                               : compared(step.comparison, side(0), side(1), outputs_ == nullptr));
    if (!m_.model.overflow || step.kind == StepKind::comparison) continue;
    Span& span = value.spans.emplace_back();
    for (size_t k = 0; k < from.size(); ++k)
      span = span.joined(value_of(step, k).spans[from[k][i]]);
  }
  return value;
}

// In the order of the step's axes.
template <class R>
BoundTensor<R> Run<R>::run_op(const Step& step, const Arithmetic<R>& m, const Choices& choices,
                              bool of_magnitudes, std::vector<Evaluation<R>>* kept) const {
  const Call& call = step.call;
  const Op& op = *call.op;
  const Sizes& sizes = whole_.sizes;
  std::vector<std::vector<int64_t>> from;
  from.reserve(op.inputs.size());
  for (size_t k = 0; k < op.inputs.size(); ++k) {
    from.push_back(
        places(program_.steps[step.arguments[k].step].axes, call.layout(op.inputs[k].axes), sizes));
  }
  const std::vector<int64_t> to = places(step.axes, call.layout(op.outputs[0].axes), sizes);
  BoundTensor<R> result{.values = Bounds<R>(to.size())};
  const int64_t runs = count_elements(call.outer, sizes);
  for (int64_t run = 0; run < runs; ++run) {
    std::vector<BoundTensor<R>> operands;
    operands.reserve(op.num_operands());
    for (size_t k = 0; k < op.inputs.size(); ++k) {
      BoundTensor<R>& x = operands.emplace_back(BoundTensor<R>{
          op.inputs[k].dtype(m.model.storage), call.shape(op.inputs[k].axes, sizes)});
      const int64_t size = x.shape.elements();
      x.values.reserve(size);
      for (int64_t i = 0; i < size; ++i) {
        const B& read = value_of(step, k).bounds[from[k][run * size + i]];
        x.values.push_back(of_magnitudes ? B::exact(read.magnitude()) : read);
      }
    }
    for (size_t k = 0; k < op.attributes.size(); ++k) {
      const double number = call.attribute(k, sizes, scalars_);
      const bool held = op.attributes[k].role == Role::value;
      operands.push_back({op.attributes[k].dtype(m.model.storage),
                          {},
                          {held ? m.stored(constant(number)) : B::exact(number)}});
    }
    Evaluation<R> e = evaluate(op, m, choices, std::move(operands));
    const BoundTensor<R>& y = e.out[0];
    for (int64_t i = 0; i < y.size(); ++i) {
      const int64_t place = to[run * y.size() + i];
      result[place] = y[i];
      if (y.one_of.empty()) continue;
      result.one_of.group_of.resize(to.size());
      result.one_of.group_of[place] =
          static_cast<int32_t>(result.one_of.groups.size()) + y.one_of.group_of[i];
    }
    result.one_of.groups.insert(result.one_of.groups.end(), y.one_of.groups.begin(),
                                y.one_of.groups.end());
    if (kept != nullptr) kept->push_back(std::move(e));
  }
  return result;
}

template <class R>
Value<R> Run<R>::call_step(const Step& step, Candidates& one_of) {
  const Call& call = step.call;
  const Choices& choices = choices_.emplace_back(call.choices(whole_.choices));
  Value<R> value;
  BoundTensor<R> y = run_op(step, m_, choices, false, outputs_ == nullptr ? &value.runs : nullptr);
  value.bounds = std::move(y.values);
  one_of = std::move(y.one_of);
  const uint32_t consulted = choices.take_consulted();
  for (size_t i = 0; i < call.conventions.size(); ++i) {
    if ((consulted >> i & 1U) == 0 || call.conventions[i] < 0) continue;
    const auto& [name, answer] = whole_.choices.answers()[call.conventions[i]];
    whole_.choices.is(name, answer);  // so that the judge knows that it had a say
  }
  if (m_.model.tail && !m_.model.approximate) {
    Model model = m_.model;
    model.tail = false;
    const BoundTensor<R> strict = run_op(step, Arithmetic<R>(model), choices, false, nullptr);
    for (int64_t i = 0; i < strict.size(); ++i) {
      B& lax = value.bounds[i];
      lax.lo = real::min(strict[i].lo, real::max(lax.lo, strict[i].lo - kTailLimit));
      lax.hi = real::max(strict[i].hi, real::min(lax.hi, strict[i].hi + kTailLimit));
      lax.may_nan = strict[i].may_nan;
    }
  }
  if (step.feeds_arithmetic && call.accumulates()) {
    // A convolution's weights have the axes that it sums along, and its first input has not.
    const Operand& factor = call.op->inputs[call.op->inputs.size() > 1 ? 1 : 0];
    const Axes summed = without(call.layout(factor.axes), step.axes);
    value.terms = static_cast<double>(count_elements(summed, whole_.sizes));
    for (const B& mass : run_op(step, m_, choices, true, nullptr).values) {
      value.masses.push_back(real::abs(mass.ideal));
    }
  }
  allow_for_moved_factors(step, value);
  return value;
}

// For each element of a call, the widest of `fold(i)` over the elements of an argument that it may
// depend on.
template <class R>
template <class Fold>
std::vector<Span> Run<R>::fold_slices(const Step& step, size_t argument, Fold fold) const {
  const Axes& axes = program_.steps[step.arguments[argument].step].axes;
  const Axes shared = common(common(axes, step.axes), step.call.independent());
  std::vector<Span> slices(count_elements(shared, whole_.sizes)), result;
  for (int64_t i = 0; const int64_t slice : places(shared, axes, whole_.sizes)) {
    slices[slice] = slices[slice].joined(fold(i++));
  }
  for (const int64_t slice : places(shared, step.axes, whole_.sizes))
    result.push_back(slices[slice]);
  return result;
}

// An op's result has its inputs as factors, for all that is known here, and their reciprocals if it
// normalises. A kernel may multiply those with the factors around the op, in any order.
template <class R>
void Run<R>::allow_for_moved_factors(const Step& step, Value<R>& value) const {
  if (step.call.op->outputs[0].dtype) return;
  const bool computed =
      std::any_of(step.arguments.begin(), step.arguments.end(),
                  [&](const Argument& x) { return !program_.steps[x.step].is_leaf(); });
  // An infinite factor that is moved out of an empty sum meets its 0.
  if (m_.model.limit && computed && value_of(step, 0).bounds.empty()) {
    for (B& y : value.bounds) y.may_nan = true;
  }
  if (!m_.model.overflow) return;
  value.spans.resize(value.bounds.size());
  const bool normalises = step.mixes() && !step.call.accumulates();
  for (size_t k = 0; k < step.arguments.size(); ++k) {
    const Value<R>& x = value_of(step, k);
    const std::vector<Span> spans = fold_slices(step, k, [&](int64_t i) {
      const double reciprocal = normalises && k == 0 ? -span_of(x.bounds[i]).down : 0;
      return Span{std::max(x.spans[i].up, reciprocal), x.spans[i].down};
    });
    for (size_t i = 0; i < spans.size(); ++i) value.spans[i] = value.spans[i].times(spans[i]);
  }
  for (size_t i = 0; i < value.spans.size(); ++i) {
    Span& span = value.spans[i];
    if (computed && step.call.accumulates()) {
      value.bounds[i] = reordering.in_any_order(value.bounds[i], span);
    }
    span.down = std::min(span.down, span_of(value.bounds[i]).down) - span.up;
  }
}

template <class R>
void Run<R>::write_outputs(int step, const Candidates& one_of) const {
  for (size_t k = 0; k < program_.results.size(); ++k) {
    if (program_.results[k] != step) continue;
    BoundTensor<R>& y = (*outputs_)[k];
    y.one_of.groups = one_of.groups;
    const Axes& axes = program_.steps[step].axes;
    for (int64_t i = 0;
         const int64_t place : places(axes, signature_.outputs[k].axes, whole_.sizes)) {
      y[i++] = values[step].bounds[place];
      if (!one_of.empty()) y.one_of.group_of.push_back(one_of.group_of[place]);
    }
  }
}

// Where an op's result on finite numbers is beyond the working range, one kernel gets inf and
// another never forms it, as with log(1 + exp(x)). The oracle's own reals may overflow there too.
template <class R>
void Run<R>::open_beyond_range(const Step& step, Value<R>& value) const {
  const R& largest = m_.working.max;
  const auto is_beyond = [&](const B& y) { return !y.only_nan() && y.magnitude() > largest; };
  if (std::none_of(value.bounds.begin(), value.bounds.end(), is_beyond)) return;
  std::vector<bool> infinite(value.bounds.size());
  for (size_t k = 0; k < step.arguments.size(); ++k) {
    const std::vector<Span> marks = fold_slices(step, k, [&](int64_t i) {
      const B& x = value_of(step, k).bounds[i];
      return Span{x.is(kInfinity) || x.is(-kInfinity) ? 1.0 : 0.0};
    });
    for (size_t i = 0; i < marks.size(); ++i) infinite[i] = infinite[i] || marks[i].up > 0;
  }
  for (size_t i = 0; i < value.bounds.size(); ++i) {
    B& y = value.bounds[i];
    if (infinite[i] || !is_beyond(y)) continue;
    if (y.hi > largest) y = y.joined({y.ideal, largest, R(kInfinity)});
    if (y.lo < -largest) y = y.joined({y.ideal, R(-kInfinity), -largest});
  }
}

template <class R>
void Run<R>::hand_on(const Step& step, Value<R>& value) const {
  if (m_.model.overflow) {
    value.spans.resize(value.bounds.size());
    for (size_t i = 0; i < value.spans.size(); ++i) {
      value.spans[i] = value.spans[i].joined(span_of(value.bounds[i]));
    }
  }
  if (step.kind == StepKind::input || step.kind == StepKind::position || step.kind == StepKind::comparison)
    return;
  if (step.kind == StepKind::call) open_beyond_range(step, value);
  for (B& y : value.bounds) {
    y = m_.handed_on(m_.settled(y, m_.step));
    if (!step.is_leaf()) y = m_.perturbed(y);
  }
}

#define KERF_INSTANTIATE(R) template class Run<R>;
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

Formula forward_pass(const Signature& signature, const Program& program) {
  return [&]<class R>(Evaluation<R>& e) { const Run<R> run(signature, program, e, &e.out); };
}

}  // namespace kerf::fused
