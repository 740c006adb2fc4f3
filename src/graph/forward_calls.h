#pragma once

#include <algorithm>

#include "graph/forward.h"

// The part of the forward pass that runs the catalogue's oracles, for forward.cpp.
namespace kerf::graph {

// A cast's oracle leaves it to the store to round or wrap. Another float may be kept wider than
// the cast asks, unless it is a result.
template <class R>
Bound<R> after_cast(const Node& node, const Arithmetic<R>& m, const Bound<R>& y, bool is_of_float) {
  const DType to = *node.dtype;
  if (is_wide_float(to) && !node.is_result) return m.stored(y);
  if (is_float(to)) {
    const FloatFormat& format = format_of(to);
    if (y.only_nan()) return y;
    return {real::round_to(format, y.ideal), real::round_to(format, y.lo),
            real::round_to(format, y.hi), y.may_nan};
  }
  const R lowest(lowest_integer(to)), highest(highest_integer(to));
  if (y.may_nan || (y.lo >= lowest && y.hi <= highest)) return y;
  const auto saturated = [&](const R& v) { return real::min(real::max(v, lowest), highest); };
  if (is_of_float) return {saturated(y.ideal), saturated(y.lo), saturated(y.hi)};
  if (!y.is_point()) return Bound<R>::anything(0);
  return Bound<R>::exact(R(wrap_integer(to, static_cast<int64_t>(y.lo))));
}

// A search for the largest magnitude may start at 0, which is what is left if it ignores NaNs.
template <class R>
void allow_for_start_at_zero(const Graph& graph, const Node& node, Bounds<R>& results) {
  const Op* inner = graph.nodes[graph.unmoved(node.arguments[0].node)].call.op;
  if (node.call.op->name != "max" || inner == nullptr || inner->name != "abs") return;
  for (Bound<R>& y : results) {
    if (y.hi == -kInfinity && !y.only_nan()) y = y.joined(Bound<R>::exact(0));
  }
}

template <class R>
bool has_zero(const Bounds<R>& bounds) {
  return std::ranges::any_of(bounds, [](const Bound<R>& x) { return x.is(0); });
}

// Where f(0) is 0, nothing underflows. The room for that lies above 0, and would hide that
// sqrt(-0) is -0.
template <class R>
void keep_zeros_exact(const Arithmetic<R>& m, const Bounds<R>& x, Bounds<R>& y) {
  for (size_t i = 0; i < y.size(); ++i) {
    if (x[i].is(0) && y[i].ideal == 0 && y[i].is_finite() && y[i].magnitude() < m.step.min_normal)
      y[i] = Bound<R>::exact(y[i].ideal);
  }
}

template <class R>
Recycled<BoundTensor<R>> Forward<R>::operands_of(const Node& node, const Arithmetic<R>& m,
                                                 const std::vector<std::vector<int64_t>>& from,
                                                 int64_t run, bool of_magnitudes) const {
  const Op& op = *node.call.op;
  Recycled<BoundTensor<R>> operands;
  operands.reserve(op.num_operands());
  for (size_t k = 0; k < op.inputs.size(); ++k) {
    const bool casts_integers = node.call.casts() && graph_.source(node, k).is_integer();
    BoundTensor<R>& x = operands.emplace_back(
        BoundTensor<R>{casts_integers ? DType::i64 : op.inputs[k].dtype(m.model.storage),
                       node.call.shape(op.inputs[k].axes, sizes())});
    const int64_t size = x.shape.elements();
    const std::span<const int64_t> read_at = std::span(from[k]).subspan(run * size, size);
    x.values = gathered(value_of(node, k).bounds, read_at);
    const bool is_value = op.inputs[k].role == Role::value;
    if (is_value && !of_magnitudes) continue;
    for (int64_t i = 0; i < size; ++i) {
      B& read = x[i];
      if (!is_value && !read.is_point()) {
        read = B::exact(read.is_finite() ? read.ideal : R(0));
      } else if (of_magnitudes) {
        read = B::exact(graph_.may_join_sums(node) ? mass_of(value_of(node, k), read_at[i])
                                                   : read.magnitude());
      }
    }
  }
  for (size_t k = 0; k < op.attributes.size(); ++k) {
    const double number = node.call.attribute(k, sizes(), scalars_);
    const bool held = op.attributes[k].role == Role::value;
    operands.push_back({op.attributes[k].dtype(m.model.storage),
                        {},
                        {held ? m.stored(constant(node, number)) : B::exact(number)}});
  }
  return operands;
}

// `negative` has a bit for each operand whose zeros become -0 where their sign is open.
template <class R>
void Forward<R>::give_zeros_signs(const Node& node, const std::vector<std::vector<int64_t>>& from,
                                  int64_t run, unsigned negative,
                                  Recycled<BoundTensor<R>>& operands) const {
  for (size_t k = 0; k < from.size(); ++k) {
    BoundTensor<R>& x = operands[k];
    for (int64_t i = 0; i < x.size(); ++i) {
      if (!x[i].is(0)) continue;
      x[i] = zero_of<R>(signs_of(node.arguments[k].node)[from[k][run * x.size() + i]],
                        (negative >> k & 1U) != 0);
    }
  }
}

template <class R>
void Forward<R>::allow_for_open_signs(const Node& node, const Choices& choices,
                                      Value<R>& value) const {
  const auto is_open = [](const Sign& sign) { return sign.is_zero && !sign.is_fixed(); };
  unsigned open = 0;
  for (size_t k = 0; k < node.arguments.size(); ++k) {
    if (has_zero(value_of(node, k).bounds) &&
        std::ranges::any_of(signs_of(node.arguments[k].node), is_open))
      open |= 1U << k;
  }
  for (unsigned negative = open; negative != 0; negative = (negative - 1) & open) {
    const BoundTensor<R> other = run_op(node, arithmetic(node), choices, false, nullptr, negative);
    for (size_t i = 0; i < value.bounds.size(); ++i)
      value.bounds[i] = value.bounds[i].joined(other.values[i]);
  }
}

// In the order of the node's axes.
template <class R>
BoundTensor<R> Forward<R>::run_op(const Node& node, const Arithmetic<R>& m, const Choices& choices,
                                  bool of_magnitudes, std::vector<Evaluation<R>>* kept,
                                  unsigned negative_zeros) const {
  const Call& call = node.call;
  const Op& op = *call.op;
  const Sizes& sizes = this->sizes();
  std::vector<std::vector<int64_t>> from;
  from.reserve(op.inputs.size());
  for (size_t k = 0; k < op.inputs.size(); ++k)
    from.push_back(places(graph_.source(node, k).axes, call.layout(op.inputs[k].axes), sizes));
  const std::vector<int64_t> to = places(node.axes, call.layout(call.result().axes), sizes);
  BoundTensor<R> result{.values = Bounds<R>(to.size())};
  const bool reads_signs = reads_sign_of_zero(op);
  for (int64_t run = 0, runs = count_elements(call.outer, sizes); run < runs; ++run) {
    Recycled<BoundTensor<R>> operands = operands_of(node, m, from, run, of_magnitudes);
    if (reads_signs) give_zeros_signs(node, from, run, negative_zeros, operands);
    Evaluation<R> e = evaluate(op, m, choices, std::move(operands));
    const BoundTensor<R>& y = e.out[call.output];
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
    result.one_of.distinct |= y.one_of.distinct;
    if (kept != nullptr) kept->push_back(std::move(e));
  }
  return result;
}

template <class R>
Value<R> Forward<R>::call_node(const Node& node) {
  const Call& call = node.call;
  const Arithmetic<R>& m = arithmetic(node);
  const Choices& choices = choices_.emplace_back(call.choices(whole_.choices));
  Value<R> value;
  const bool keeps_runs = outputs_ == nullptr && node.has_gradient;
  BoundTensor<R> y = run_op(node, m, choices, false, keeps_runs ? &value.runs : nullptr);
  value.bounds = std::move(y.values);
  value.one_of = std::move(y.one_of);
  const uint32_t consulted = choices.take_consulted();
  for (size_t i = 0; i < call.conventions.size(); ++i) {
    if ((consulted >> i & 1U) == 0 || call.conventions[i] < 0) continue;
    const auto& [name, answer] = whole_.choices.answers()[call.conventions[i]];
    whole_.choices.is(name, answer);  // so that the judge knows that it had a say
  }
  if (const std::optional<Model> strict = without_tail(m.model))
    limit_tail(value.bounds, run_op(node, Arithmetic<R>(*strict), choices, false, nullptr).values);
  if (node.arguments.size() == 1 && !node.mixes() && has_zero(value_of(node, 0).bounds))
    keep_zeros_exact(m, gathered(value_of(node, 0).bounds, sources(node)[0]), value.bounds);
  if (reads_sign_of_zero(*call.op)) allow_for_open_signs(node, choices, value);
  if (call.accumulates() || call.op->is_running_sum) allow_for_one_loop(node, choices, value);
  for (size_t i = 0; call.casts() && i < value.bounds.size(); ++i)
    value.bounds[i] = after_cast(node, m, value.bounds[i], !graph_.source(node, 0).is_integer());
  allow_for_start_at_zero(graph_, node, value.bounds);
  open_where_undecided(node, value);
  if (call.multiplies()) allow_for_skipped_terms(node, value);
  if (!node.is_integer()) allow_for_moved_factors(node, value);
  return value;
}

// Notes what a long sum adds up, for the arithmetic after it. If its terms are long sums
// themselves, theirs may all meet in one accumulator.
template <class R>
void Forward<R>::allow_for_one_loop(const Node& node, const Choices& choices,
                                    Value<R>& value) const {
  const Arithmetic<R>& m = arithmetic(node);
  const double inner_terms = graph_.may_join_sums(node) ? value_of(node, 0).terms : 0;
  if (!node.feeds_arithmetic && inner_terms == 0) return;
  const Call& call = node.call;
  const Axes summed =
      call.op->is_running_sum ? call.dims[call.op->inputs[0].axes.back()] : call.summed();
  const auto own_terms = static_cast<double>(count_elements(summed, sizes()));
  value.terms = own_terms * std::max(inner_terms, 1.0);
  for (const B& mass : run_op(node, m, choices, true, nullptr).values)
    value.masses.push_back(real::abs(mass.ideal));
  for (size_t i = 0; inner_terms > 1 && own_terms > 1 && i < value.bounds.size(); ++i)
    value.bounds[i] = spread(value.bounds[i], value.masses[i] * value.terms * m.accumulator.u);
}

// For each element of a call, the widest of `fold(i)` over the elements of an argument that it may
// depend on.
template <class R>
template <class Fold>
std::vector<Span> Forward<R>::fold_slices(const Node& node, size_t argument, Fold fold) const {
  const Axes& axes = graph_.source(node, argument).axes;
  const Axes shared = common(common(axes, node.axes), node.call.independent());
  std::vector<Span> slices(count_elements(shared, sizes())), result;
  for (int64_t i = 0; const int64_t slice : places(shared, axes, sizes())) {
    slices[slice] = slices[slice].joined(fold(i++));
  }
  for (const int64_t slice : places(shared, node.axes, sizes())) result.push_back(slices[slice]);
  return result;
}

// An oracle follows one index or mask, so it says nothing where a kernel may have computed another.
template <class R>
void Forward<R>::open_where_undecided(const Node& node, Value<R>& value) const {
  for (size_t k = 0; k < node.arguments.size(); ++k) {
    const Bounds<R>& x = value_of(node, k).bounds;
    if (node.call.op->inputs[k].role == Role::value || std::ranges::all_of(x, &B::is_point))
      continue;
    value.is_undecided = true;
    value.one_of = {};
    const auto mark = [&](int64_t i) { return Span{x[i].is_point() ? 0.0 : 1.0}; };
    for (size_t i = 0; const Span& marked : fold_slices(node, k, mark)) {
      if (marked.up > 0) value.bounds[i] = B::anything(value.bounds[i].ideal);
      ++i;
    }
  }
}

// A kernel may skip the terms that a mask multiplies by 0, and never meet their NaN or inf.
template <class R>
void Forward<R>::allow_for_skipped_terms(const Node& node, Value<R>& value) const {
  if (std::ranges::none_of(value.bounds, &B::may_nan)) return;
  for (size_t k = 0; k < node.arguments.size(); ++k) {
    if (!graph_.source(node, k).is_masked) continue;
    const Bounds<R>& x = value_of(node, k).bounds;
    const auto mark = [&](int64_t i) { return Span{x[i].contains(0) ? 1.0 : 0.0}; };
    for (size_t i = 0; const Span& marked : fold_slices(node, k, mark)) {
      B& y = value.bounds[i++];
      if (marked.up > 0 && y.may_nan) y = B::anything(y.ideal);
    }
  }
}

// An op's result has its inputs as factors, for all that is known here, and their reciprocals if it
// normalises. A kernel may multiply those with the factors around the op, in any order.
template <class R>
void Forward<R>::allow_for_moved_factors(const Node& node, Value<R>& value) const {
  const bool computed = std::ranges::any_of(
      node.arguments, [&](const Argument& x) { return graph_.is_computed(x.node); });
  // An infinite factor that is moved out of an empty sum meets its 0.
  if (model_.limit && computed && value_of(node, 0).bounds.empty()) {
    for (B& y : value.bounds) y.may_nan = true;
  }
  if (!model_.overflow) return;
  value.spans.resize(value.bounds.size());
  const bool normalises = node.mixes() && !node.call.accumulates();
  for (size_t k = 0; k < node.arguments.size(); ++k) {
    const Value<R>& x = value_of(node, k);
    const std::vector<Span> spans = fold_slices(node, k, [&](int64_t i) {
      const double reciprocal = normalises && k == 0 ? -span_of(x.bounds[i]).down : 0;
      return Span{std::max(x.spans[i].up, reciprocal), x.spans[i].down};
    });
    for (size_t i = 0; i < spans.size(); ++i) value.spans[i] = value.spans[i].times(spans[i]);
  }
  for (size_t i = 0; i < value.spans.size(); ++i) {
    Span& span = value.spans[i];
    if (computed && node.call.accumulates())
      value.bounds[i] = reordering(node).in_any_order(value.bounds[i], span);
    span.down = std::min(span.down, span_of(value.bounds[i]).down) - span.up;
  }
}

// Where an op's result on finite numbers is beyond the working range, one kernel gets inf and
// another never forms it, as with log(1 + exp(x)). The oracle's own reals may overflow there too.
template <class R>
void Forward<R>::open_beyond_range(const Node& node, Value<R>& value) const {
  const R& largest = arithmetic(node).working.max;
  const auto is_beyond = [&](const B& y) { return !y.only_nan() && y.magnitude() > largest; };
  if (std::none_of(value.bounds.begin(), value.bounds.end(), is_beyond)) return;
  std::vector<bool> infinite(value.bounds.size());
  for (size_t k = 0; k < node.arguments.size(); ++k) {
    const std::vector<Span> marks = fold_slices(node, k, [&](int64_t i) {
      const B& x = value_of(node, k).bounds[i];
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

}  // namespace kerf::graph
