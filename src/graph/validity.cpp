#include "graph/validity.h"

#include <algorithm>

#include "graph/forward.h"
#include "signature/structure.h"

namespace kerf::graph {
namespace {

constexpr Validity kStrayIndex{Demand::nothing, "index-out-of-range",
                               "an index out of range leaves the result open"};

using Values = std::vector<Value<double>>;

void copy_element(Tensor& to, int64_t i, const Tensor& from, int64_t k) {
  if (to.dtype() == from.dtype()) {
    to.set_bits(i, from.bits(k));
  } else {
    to.set_real(i, from.real(k));
  }
}

// That in which a call reads its numbers.
DType dtype_of_part(const Graph& graph, const Node& node, const Case& c) {
  const Op& op = *node.call.op;
  for (size_t k = 0; k < op.inputs.size(); ++k) {
    const Node& source = graph.source(node, k);
    if (op.inputs[k].role != Role::value) continue;
    if (source.is_integer()) return DType::i64;
    if (source.dtype && op.has_dtype(*source.dtype)) return *source.dtype;
  }
  return c.dtype;
}

// One run of an op as a case. What earlier nodes compute is 1, unless `computed` has it.
class StandIn {
 public:
  StandIn(const Op& whole, const Node& node, const Case& c, const Values& computed = {})
      : call_(node.call),
        sizes_(sizes_of(whole, c)),
        part{call_.op->name, dtype_of_part(*whole.graph, node, c)} {
    const Op& op = *call_.op;
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const Operand& input = op.inputs[i];
      Tensor& tensor =
          part.operands.emplace_back(input.dtype(part.dtype), call_.shape(input.axes, sizes_));
      const Node& source = whole.graph->source(node, i);
      if (source.kind != Node::Kind::input && computed.empty()) {
        const double value = source.kind == Node::Kind::number ? source.number : 1;
        tensor.set_reals(0, 1, Recycled<double>(tensor.size(), value));
        continue;
      }
      Link& link =
          links_.emplace_back(Link{i, places(source.axes, call_.layout(input.axes), sizes_)});
      if (source.kind == Node::Kind::input) {
        link.input = source.index;
        continue;
      }
      link.computed = Tensor(tensor.dtype(), {count_elements(source.axes, sizes_)});
      for (int64_t k = 0; const Bound<double>& y : computed[node.arguments[i].node].bounds)
        link.computed.set_real(k++, y.ideal);
    }
    std::vector<double> scalars;
    for (size_t i = whole.inputs.size(); i < c.operands.size(); ++i)
      scalars.push_back(c.operands[i].real(0));
    for (size_t i = 0; i < op.attributes.size(); ++i) {
      part.operands.push_back(
          Tensor(op.attributes[i].dtype(part.dtype), {}, {call_.attribute(i, sizes_, scalars)}));
    }
  }

  int64_t runs() const { return count_elements(call_.outer, sizes_); }

  void read(const Case& c, int64_t run) {
    for (const Link& link : links_) {
      Tensor& tensor = part.operands[link.operand];
      const Tensor& source = link.input < 0 ? link.computed : c.operands[link.input];
      for (int64_t k = 0, size = tensor.size(); k < size; ++k)
        copy_element(tensor, k, source, link.places[run * size + k]);
    }
  }

  void write(Case& c, int64_t run) const {
    for (const Link& link : links_) {
      const Tensor& tensor = part.operands[link.operand];
      for (int64_t k = 0, size = tensor.size(); k < size; ++k)
        copy_element(c.operands[link.input], link.places[run * size + k], tensor, k);
    }
  }

 private:
  struct Link {
    size_t operand;
    std::vector<int64_t> places;
    int input = -1;
    Tensor computed;  // if it is no input
  };

  const Call& call_;
  Sizes sizes_;
  std::vector<Link> links_;

 public:
  Case part;
};

// Whether what the graph computes may leave an op's domain.
bool may_leave_domain(const Graph& graph, const Node& node) {
  const Op& op = *node.call.op;
  for (size_t k = 0; k < op.inputs.size(); ++k) {
    const Node& source = graph.source(node, k);
    const bool has_domain = op.conform || op.inputs[k].role == Role::index ||
                            (source.is_integer() && op.is_elementwise() && !node.call.casts());
    if (has_domain && source.kind != Node::Kind::input && source.kind != Node::Kind::number)
      return true;
  }
  return false;
}

std::vector<int> arguments_of(const Node& node, size_t first) {
  std::vector<int> found;
  for (size_t k = first; k < node.arguments.size(); ++k) found.push_back(node.arguments[k].node);
  return found;
}

Validity validity_of_call(const Op& op, const Node& node, const Case& c, const Choices& choices,
                          bool may_evaluate) {
  const Model model{.storage = op.arithmetic_dtype(c.dtype)};
  StandIn stand_in(op, node, c,
                   may_evaluate && may_leave_domain(*op.graph, node)
                       ? values_behind(op, arguments_of(node, 0), c, model, choices)
                       : Values());
  const Choices own = node.call.choices(choices);
  Validity weakest;
  for (int64_t run = 0; run < stand_in.runs(); ++run) {
    stand_in.read(c, run);
    const Validity validity = node.call.op->validity(stand_in.part, own);
    if (validity.demand > weakest.demand) weakest = validity;
  }
  return weakest;
}

// A kernel may read before it chooses, unless it is the formula that runs past the end.
bool picks_outside(const Op& op, const Node& node, const Case& c, const Choices& choices) {
  const Values values = values_behind(op, arguments_of(node, 1), c,
                                      {.storage = op.arithmetic_dtype(c.dtype)}, choices);
  const Sizes sizes = sizes_of(op, c);
  for (size_t k = 1; k < node.arguments.size(); ++k) {
    if (node.may_be_unused && op.graph->source(node, k).kind != Node::Kind::input) continue;
    const auto size = static_cast<double>(sizes[node.picked[k - 1]]);
    for (const Bound<double>& index : values[node.arguments[k].node].bounds) {
      if (!(index.lo >= 0 && index.hi < size)) return true;
    }
  }
  return false;
}

bool has_stray_label(const Op& op, const Case& c) {
  for (const int input : op.graph->labels) {
    const int64_t size = sizes_of(op, c)[op.inputs[input].target];
    const Tensor& labels = c.operands[input];
    for (int64_t i = 0; i < labels.size(); ++i) {
      if (labels.integer(i) < 0 || labels.integer(i) >= size) return true;
    }
  }
  return false;
}

// The formula says what becomes of a sentinel, so it is as valid as the first position.
std::optional<Case> without_sentinels(const Op& op, const Case& c) {
  std::optional<Case> plain;
  for (size_t k = 0; k < op.inputs.size(); ++k) {
    const Operand& input = op.inputs[k];
    for (int64_t i = 0; input.role == Role::index && input.sentinel && i < c.operands[k].size();
         ++i) {
      if (c.operands[k].integer(i) != input.sentinel) continue;
      if (!plain) plain = c;
      plain->operands[k].set_integer(i, 0);
    }
  }
  return plain;
}

}  // namespace

Validity validity_of_parts(const Op& op, const Case& c, const Choices& choices) {
  if (const std::optional<Case> plain = without_sentinels(op, c))
    return validity_of_parts(op, *plain, choices);
  if (has_stray_label(op, c)) return kStrayIndex;
  Validity weakest;
  for (const Node& node : op.graph->nodes) {
    if (!node.is_needed) continue;
    // The oracle of an earlier node need not run on what that node refuses.
    const bool may_evaluate = weakest.demand < Demand::refuse;
    if (node.kind == Node::Kind::pick && may_evaluate && picks_outside(op, node, c, choices))
      return kStrayIndex;
    if (node.call.op == nullptr || !node.call.op->validity) continue;
    const Validity validity = validity_of_call(op, node, c, choices, may_evaluate);
    if (validity.demand > weakest.demand) weakest = validity;
  }
  // A fused kernel need not check what one of its parts would.
  if (weakest.demand == Demand::refuse) weakest.demand = Demand::nothing;
  return weakest;
}

void conform_to_parts(const Op& op, Case& c) {
  for (const Node& node : op.graph->nodes) {
    if (!node.is_needed || node.call.op == nullptr || !node.call.op->conform) continue;
    StandIn stand_in(op, node, c);
    for (int64_t run = 0; run < stand_in.runs(); ++run) {
      stand_in.read(c, run);
      node.call.op->conform(stand_in.part);
      stand_in.write(c, run);
    }
  }
}

}  // namespace kerf::graph
