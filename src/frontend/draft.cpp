#include "frontend/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "numeric/number_text.h"

namespace kerf::frontend {
namespace {

constexpr size_t kLongestName = 32;

template <class Named>
bool has_name(const std::vector<Named>& items, std::string_view name) {
  return std::any_of(items.begin(), items.end(), [&](const Named& x) { return x.name == name; });
}

void check_spelling(const Draft& draft, const Expression& name) {
  const std::string& word = name.token;
  if (word.find('.') != std::string::npos || word.size() > kLongestName) {
    draft.fail(name, fmt::format("a name has up to {} letters, digits and _", kLongestName));
  }
  if (word == "null" || parse_real(word)) {
    draft.fail(name, fmt::format("{} means something else in --args; choose another name", word));
  }
}

void check_room(const Draft& draft, const Expression& at, size_t count, size_t most,
                std::string_view what) {
  if (count < most) return;
  draft.fail(at, fmt::format("a formula has at most {} {}; split the kernel", most, what));
}

// In where(index(j) <= index(i), x[i,j], 0) the last axis is j. False if positions alone decide.
bool take_order_of_tensor(const Draft& draft, Node& node) {
  const auto is_unordered = [&](const graph::Argument& x) {
    return draft.unordered.contains(x.node);
  };
  if (std::ranges::none_of(node.arguments, is_unordered)) return node.kind != Node::Kind::position;
  for (const graph::Argument& argument : node.arguments) {
    const Axes& axes = draft.at(argument.node).axes;
    if (is_unordered(argument) || !without(node.axes, axes).empty()) continue;
    node.axes = common(axes, node.axes);
    return true;
  }
  return false;
}

bool has_a_say(const Convention& convention, const Node& node) {
  if (!node.call.casts()) return convention.name != node.call.op->outputs[0].widened_by;
  if (convention.name == "cast.fp8_overflow") return is_float8(*node.dtype);
  return (convention.name == "cast.rounding") != node.is_integer();
}

// Two uses of one convention are two pieces of the kernel's code, so each has its own answer.
void add_conventions(Signature& signature, Node& node) {
  Call& call = node.call;
  for (const Convention& convention : call.op->conventions) {
    if (!has_a_say(convention, node)) {
      call.conventions.push_back(-1);
      continue;
    }
    Convention own = convention;
    for (int use = 2; has_name(signature.conventions, own.name); ++use) {
      own.name = fmt::format("{}.{}", convention.name, use);
    }
    own.meaning = fmt::format("in {}, {}", call.op->name, convention.meaning);
    call.conventions.push_back(static_cast<int>(signature.conventions.size()));
    signature.conventions.push_back(std::move(own));
  }
}

// A real attribute that the formula leaves at its default, such as eps, becomes one of the
// formula's own with that one value, so that --attr and --args can reach it.
void expose_defaults(Draft& draft, Call& call) {
  Signature& signature = draft.signature;
  for (size_t i = 0; i < call.attributes.size(); ++i) {
    const Operand& declared = call.op->attributes[i];
    Call::Attribute& attribute = call.attributes[i];
    if (!attribute.is_default || !is_float(declared.dtype(DType::f64))) continue;
    const bool is_free = !draft.has_tensor(declared.name) && signature.find_dim(declared.name) < 0;
    if (is_free && signature.num_operands() < kMostOperands) {
      signature.attributes.push_back(
          {.name = declared.name, .role = Role::option, .values = {attribute.value}});
    }
    for (size_t k = draft.typed_scalars; k < signature.attributes.size(); ++k) {
      const Operand& own = signature.attributes[k];
      if (own.name == declared.name && own.values[0] == attribute.value) {
        attribute.scalar = static_cast<int>(k);
      }
    }
  }
}

void check_combinations(const Signature& signature) {
  double combinations = 1;
  for (const Convention& convention : signature.conventions) {
    combinations *= static_cast<double>(convention.open_answers);
  }
  // Choices has a bit for each convention.
  if (combinations <= kMostCombinations && signature.conventions.size() <= 32) return;
  throw Error(fmt::format(
      "the conventions of its ops combine in more than {} ways, which is kerf's limit; split the "
      "kernel, or write max and relu with where",
      kMostCombinations));
}

// Finds the input that a sum of products takes its factors from, the weights before the others.
bool mark_summed(Draft& draft, const Node& node, int axis) {
  if (!has_axis(node.axes, axis)) return false;
  if (node.kind == Node::Kind::input) {
    Operand& input = draft.signature.inputs[node.index];
    if (input.role == Role::value) input.summed_dim = axis;
    return input.role == Role::value;
  }
  const bool only_scales =
      node.kind == Node::Kind::product || node.kind == Node::Kind::converted || node.call.casts();
  for (size_t k = node.arguments.size(); only_scales && k-- > 0;) {
    if (!node.arguments[k].inverse && mark_summed(draft, draft.graph.source(node, k), axis))
      return true;
  }
  return false;
}

void mark_summed_input(Draft& draft, const Node& node) {
  if (!node.call.accumulates() || node.call.summed().empty()) return;
  const int axis = node.call.summed().back();
  const Node& first = draft.graph.source(node, 0);
  if (node.call.multiplies() ? !mark_summed(draft, draft.graph.source(node, 1), axis)
                             : first.kind == Node::Kind::product)
    mark_summed(draft, first, axis);
}

// Whether each slice along an axis is a problem of its own.
bool is_separable(const Draft& draft, const std::string& name) {
  const Signature& signature = draft.signature;
  const int axis = signature.find_dim(name);
  const auto reads_positions = [axis](const Node& node) {
    return node.kind == Node::Kind::call && has_axis(node.axes, axis) &&
           !has_axis(node.call.independent(), axis);
  };
  const auto count_in = [&](const auto& tensor) { return std::ranges::count(tensor.dims, name); };
  return !has_axis(draft.entangled, axis) &&
         std::ranges::none_of(draft.graph.nodes, reads_positions) &&
         std::ranges::all_of(signature.outputs,
                             [&](const Output& y) { return count_in(y) == 1; }) &&
         std::ranges::all_of(signature.inputs, [&](const Operand& x) { return count_in(x) <= 1; });
}

void mark_separable(Draft& draft) {
  Signature& signature = draft.signature;
  for (const std::string& name : signature.outputs[0].dims) {
    if (!is_separable(draft, name)) continue;
    const auto leads_or_lacks = [&](const auto& tensor) {
      return std::ranges::count(tensor.dims, name) == 0 || tensor.dims[0] == name;
    };
    if (std::ranges::all_of(signature.outputs, leads_or_lacks) &&
        std::ranges::all_of(signature.inputs, leads_or_lacks)) {
      signature.batch_dim = name;
    } else {
      signature.separable_dims.push_back(name);
    }
  }
}

}  // namespace

std::vector<std::string> Draft::axis_names(const Axes& axes) const {
  std::vector<std::string> names;
  names.reserve(axes.size());
  for (const int axis : axes) names.push_back(signature.dims[axis].name);
  return names;
}

std::string Draft::axes_text(const Axes& axes) const {
  return fmt::format("[{}]", fmt::join(axis_names(axes), ","));
}

bool Draft::has_tensor(std::string_view name) const {
  return signature.find_operand(name) >= 0 || has_name(signature.outputs, name);
}

void Draft::check_new_name(const Expression& name) const {
  if (name.kind != Expression::Kind::name && name.kind != Expression::Kind::indexed) {
    fail(name, "expected a name, such as y[r,c]");
  }
  check_spelling(*this, name);
  if (signature.find_dim(name.token) >= 0) {
    fail(name, fmt::format("{} is an axis already; choose another name", name.token));
  }
  if (has_tensor(name.token)) {
    fail(name, fmt::format("{} is in use already; choose another name. For a kernel that works in "
                           "place, give --args x=y",
                           name.token));
  }
}

int Draft::add_axis(const Expression& name) {
  if (const int known = signature.find_dim(name.token); known >= 0 && name.kind == Kind::name)
    return known;
  if (name.kind != Kind::name) {
    fail(name, "an axis has a name; for a fixed size, add --require 'c == 64'");
  }
  check_spelling(*this, name);
  if (has_tensor(name.token)) {
    fail(name,
         fmt::format("{} is a tensor or a scalar already; give the axis another name", name.token));
  }
  check_room(*this, name, signature.dims.size(), kMostAxes, "axes");
  signature.dims.push_back({name.token});
  return static_cast<int>(signature.dims.size()) - 1;
}

Axes Draft::add_axes(const Expression& indexed) {
  Axes axes;
  for (const Expression& name : indexed.operands) {
    const int axis = add_axis(name);
    if (has_axis(axes, axis)) {
      fail(name, fmt::format("{} comes twice; for a square tensor, write [i,j] and add --require "
                             "'i == j'",
                             name.token));
    }
    check_room(*this, name, axes.size(), kMaxRank, "axes in one tensor");
    axes.push_back(axis);
  }
  return axes;
}

int Draft::add_input(const Expression& indexed, Role role) {
  const Axes axes = add_axes(indexed);
  check_new_name(indexed);
  check_room(*this, indexed, signature.num_operands(), kMostOperands, "inputs and scalars");
  const std::optional<DType> type = declarations.dtype_of(indexed.token);
  if (type == DType::boolean) {
    role = Role::mask;
  } else if (type && (is_float(*type) || role == Role::mask)) {
    role = Role::value;
  }
  signature.inputs.push_back(
      {.name = indexed.token, .dims = axis_names(axes), .role = role, .type = type});
  return static_cast<int>(signature.inputs.size()) - 1;
}

int Draft::add_scalar(const Expression& name, std::vector<double> values) {
  for (size_t i = 0; i < signature.attributes.size(); ++i) {
    if (signature.attributes[i].name == name.token) return static_cast<int>(i);
  }
  check_new_name(name);
  if (name.token != lowercase(name.token)) {
    fail(name, "a scalar's name is in lower case; for a tensor, add its axes, as in X[r,c]");
  }
  check_room(*this, name, signature.num_operands(), kMostOperands, "inputs and scalars");
  const std::optional<DType> type = declarations.dtype_of(name.token);
  if (type && is_float(*type) && size_of(*type) < 4)
    fail(name, "a scalar is f32, f64, an integer or a bool; for a tensor, write it with []");
  if (type && !is_float(*type)) values = {2, 1, 3, 4, 8, 17, 64, 100};
  if (type == DType::boolean) values = {1, 0};
  if (values.empty()) values = {1, 0.5, 0.125, 0x1p-10, 2, 3, -1.5};
  signature.attributes.push_back(
      {.name = name.token, .role = Role::option, .values = std::move(values), .type = type});
  return static_cast<int>(typed_scalars++);
}

void Draft::add_output(const Expression& target, const Axes& axes, std::optional<DType> dtype) {
  check_new_name(target);
  check_room(*this, target, signature.outputs.size(), kMostOutputs, "outputs");
  signature.outputs.push_back({.name = target.token, .dims = axis_names(axes), .dtype = dtype});
}

int Draft::add_node(const Expression& at, Node node) {
  constexpr size_t kLongestText = 80;
  // The formula has no word for a conversion.
  check_room(*this, at, graph.nodes.size() - as_floats.size(), kMostNodes, "steps");
  check_room(*this, at, node.axes.size(), kMaxRank + 1, "axes in one step");
  if (!take_order_of_tensor(*this, node)) unordered.insert(static_cast<int>(graph.nodes.size()));
  node.text = to_text(at);
  if (node.text.size() > kLongestText) node.text = node.text.substr(0, kLongestText) + "...";
  graph.nodes.push_back(std::move(node));
  return static_cast<int>(graph.nodes.size()) - 1;
}

void Draft::make_index(int node, int axis) {
  if (at(node).kind != Node::Kind::input || at(node).dtype == DType::boolean) return;
  Operand& input = signature.inputs[at(node).index];
  input.role = Role::index;
  if (input.within.empty()) input.within = signature.dims[axis].name;
}

void inherit_from_parts(Draft& draft) {
  Signature& signature = draft.signature;
  draft.graph.mark(signature);
  std::vector<const Op*> seen;
  std::map<size_t, std::vector<int>> conventions_by_site;
  for (Node& node : draft.graph.nodes) {
    if (!node.is_needed || node.kind != Node::Kind::call) continue;
    const Op& op = *node.call.op;
    if (!conventions_by_site.contains(node.call.site)) add_conventions(signature, node);
    node.call.conventions =
        conventions_by_site.emplace(node.call.site, node.call.conventions).first->second;
    expose_defaults(draft, node.call);
    mark_summed_input(draft, node);
    std::erase_if(signature.dtypes, [&](DType dtype) { return !op.has_dtype(dtype); });
    if (std::count(seen.begin(), seen.end(), &op) > 0) continue;
    seen.push_back(&op);
    // With no classes: what one part does with a number does not explain the whole's result.
    for (const EdgeNote& note : op.notes) {
      signature.notes.push_back({0, fmt::format("in {}, {}", op.name, note.text)});
    }
  }
  check_combinations(signature);
  mark_separable(draft);
}

}  // namespace kerf::frontend
