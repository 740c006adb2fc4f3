#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include <array>
#include "frontend/draft.h"
#include "numeric/number_text.h"
#include "signature/structure.h"

namespace kerf::frontend {
namespace {

class Binder {
 public:
  Binder(Draft& draft, const Given& given)
      : draft_(draft), given_(given), op_(given.op), nodes_(given.nodes) {
    call_.op = &op_;
    call_.dims.resize(op_.dims.size());
  }

  Node bound() {
    for (size_t i = 0; i < op_.attributes.size(); ++i) call_.attributes.push_back(attribute(i));
    if (given_.axis != nullptr) bind_named_axis(*given_.axis);
    if (call_.multiplies() && op_.outputs[0].axes.size() == 2 && op_.inputs.size() == 2)
      bind_matrices();
    Axes frame;
    for (size_t i = 0; i < op_.inputs.size(); ++i) {
      Axes& extra = op_.has_batch(op_.inputs[i].axes) ? frame : call_.outer;
      extra = broadcast(extra, bind_input(i));
    }
    check_distinct(united(call_.outer, frame));
    if (op_.batch >= 0) call_.dims[op_.batch] = without(frame, call_.outer);
    join_nested_sum();
    for (const int dim : op_.outputs[0].axes) {
      if (dim != op_.batch && is_open(dim)) call_.dims[dim] = {derived_axis(dim)};
    }
    inherit_limits();
    return finished();
  }

 private:
  const Axes& axes_of(size_t input) const { return draft_.graph.nodes[nodes_[input]].axes; }
  const Expression& typed(size_t input) const { return given_.call.operands[input]; }

  bool is_open(int dim) const { return call_.dims[dim].empty() && !has_axis(left_out_, dim); }

  Call::Attribute attribute(size_t i) {
    const Operand& declared = op_.attributes[i];
    const Expression* value = given_.attributes[i];
    if (value == nullptr) return {.value = declared.values.front(), .is_default = true};
    const bool real = is_float(declared.dtype(DType::f64));
    if (real && value->kind == Kind::name && !parse_real(value->token)) {
      return {.scalar = draft_.add_scalar(*value, declared.values)};
    }
    if (declared.role == Role::size && value->kind == Kind::name && !parse_real(value->token)) {
      call_.dims[declared.target] = {draft_.add_axis(*value)};
      draft_.measured_axes.push_back(value);
      return {};
    }
    const bool negative = value->kind == Kind::unary && value->token == "-";
    const Expression& word = negative ? value->operands[0] : *value;
    if (word.kind != Kind::number && word.kind != Kind::name) {
      draft_.fail(word, fmt::format("{} is an attribute of {}; give it one number or name",
                                    declared.name, op_.name));
    }
    try {
      const Tensor parsed =
          declared.parse((negative ? "-" : "") + word.token, DType::f64, declared.name);
      check_attribute(declared, parsed);
      if (declared.role == Role::size) check_size(op_.dims[declared.target], parsed.integer(0));
      return {parsed.real(0)};
    } catch (const Error& error) {
      draft_.fail(*value, error.what());
    }
  }

  static void check_size(const Dim& dim, int64_t size) {
    if (size >= dim.min && size <= dim.max) return;
    throw Error(
        fmt::format("{} is {}; keep it between {} and {}", dim.name, size, dim.min, dim.max));
  }

  void bind_named_axis(const Expression& value) {
    const std::vector<int>& declared = op_.inputs[0].axes;
    const int contracted = op_.find_dim(op_.contracted_dim);
    if (declared.empty() || declared.back() == op_.batch) {
      draft_.fail(value, fmt::format("{} has no axis of its own; leave this out", op_.name));
    }
    Axes& bound = call_.dims[has_axis(declared, contracted) ? contracted : declared.back()];
    const bool list = value.kind == Kind::indexed && value.token.empty() && !value.operands.empty();
    for (const Expression& name : list ? value.operands : std::vector{value}) {
      const int axis = name.kind == Kind::name ? draft_.signature.find_dim(name.token) : -1;
      if (!has_axis(axes_of(0), axis) || has_axis(bound, axis)) {
        draft_.fail(name, fmt::format("name one of the axes {} that {} gets here",
                                      draft_.axes_text(axes_of(0)), op_.name));
      }
      bound.push_back(axis);
    }
  }

  // A product adds up along an axis that both sides have. A side with no axis of its own is a
  // vector.
  void bind_matrices() {
    const Axes &a = axes_of(0), &b = axes_of(1);
    const Axes shared = common(a, b), dropped = without(shared, given_.kept);
    if (shared.empty()) return;
    Axes& contracted = call_.dims[op_.find_dim(op_.contracted_dim)];
    if (contracted.empty()) contracted = {dropped.empty() ? shared.back() : dropped.back()};
    std::array<Axes, 2> others;
    Axes last;
    for (size_t side = 0; side < 2; ++side) {
      const Axes own = without(axes_of(side), shared);
      const int dim = op_.outputs[0].axes[side];
      if (own.empty()) {
        left_out_.push_back(dim);
      } else if (!has_axis(contracted, own.back())) {
        // All in one run, since the other side's gradient is one sum over them.
        call_.dims[dim] = without(own, contracted);
        last.push_back(own.back());
      }
      others[side] = without(axes_of(side), united(contracted, last));
    }
    order_ = united(broadcast(others[0], others[1]), last);
  }

  // Dimensions that have an axis already find it by name, and the others take the last that are
  // left. Returns the axes that remain.
  Axes bind_input(size_t i) {
    const Operand& input = op_.inputs[i];
    Axes left = axes_of(i), open;
    for (const int dim : without(input.axes, {op_.batch})) {
      const Axes& bound = call_.dims[dim];
      if (is_open(dim)) open.push_back(dim);
      // A single number stands for a tensor full of it.
      if (!axes_of(i).empty() && common(bound, left) != bound) {
        draft_.fail(typed(i), fmt::format("{}'s {} needs the axis {}, and this has {}; give it "
                                          "that axis, or choose another with axis=",
                                          op_.name, input.name, draft_.axes_text(bound),
                                          draft_.axes_text(axes_of(i))));
      }
      left = without(left, bound);
    }
    // As for attention with one head, or an image with one channel.
    if (left.size() + 1 == open.size() && input.axes.size() >= 4 && open[0] == input.axes[1]) {
      left_out_.push_back(open[0]);
      open.erase(open.begin());
    }
    if (left.size() < open.size() || united({}, input.axes) != input.axes) {
      draft_.fail(typed(i),
                  fmt::format("{}'s {} has the shape [{}], and this has {}", op_.name, input.name,
                              fmt::join(input.dims, ","), draft_.axes_text(axes_of(i))));
    }
    for (; !open.empty(); open.pop_back()) {
      call_.dims[open.back()] = {left.back()};
      left.pop_back();
    }
    return left;
  }

  void check_distinct(const Axes& extra) const {
    const auto check = [&](const std::vector<int>& declared) {
      Axes axes = extra;
      for (const int dim : declared) {
        const Axes twice = common(call_.dims[dim], axes);
        if (!twice.empty()) {
          draft_.fail(given_.call, fmt::format("the axis {} has two roles in {}; rename one",
                                               draft_.axes_text(twice), op_.name));
        }
        axes = united(axes, call_.dims[dim]);
      }
    };
    for (const Operand& input : op_.inputs) check(input.axes);
    check(op_.outputs[0].axes);
  }

  // A sum of sums may be added up in one loop, which is a longer sum than either.
  void join_nested_sum() {
    const Node& inner = draft_.at(nodes_[0]);
    if (inner.call.op != &op_ || (op_.name != "sum" && op_.name != "mean")) return;
    const int summed = op_.inputs[0].axes.back();
    call_.dims[summed] = united(call_.dims[summed], inner.call.dims[summed]);
    nodes_[0] = inner.arguments[0].node;
  }

  // One of the op's dimensions, in the names of the formula's axes.
  std::string size_text(int dim) const {
    if (!call_.dims[dim].empty()) {
      return fmt::format("({})", fmt::join(draft_.axis_names(call_.dims[dim]), "*"));
    }
    if (op_.dims[dim].is_derived()) return "(" + translated(op_.dims[dim].expression) + ")";
    for (size_t i = 0; i < op_.attributes.size(); ++i) {
      const Operand& declared = op_.attributes[i];
      if (declared.role == Role::size && declared.target == dim) {
        return fmt::format("{:.0f}", call_.attributes[i].value);
      }
    }
    return "1";
  }

  std::string translated(const std::string& text) const {
    std::string result, word;
    for (const char letter : text + ' ') {
      if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
        word += letter;
        continue;
      }
      const int dim = op_.find_dim(word);
      result += (dim < 0 ? word : size_text(dim)) + letter;
      word.clear();
    }
    result.pop_back();
    return result;
  }

  // One that the statement's left side has, and that nothing else gives a size. -1 if none.
  int free_axis(const std::string& size) const {
    for (const std::string& sought : {size, std::string()}) {
      for (const int axis : draft_.free_axes) {
        const auto has_it = [&](const Axes& axes) { return has_axis(axes, axis); };
        if (draft_.signature.dims[axis].expression == sought &&
            std::ranges::none_of(call_.dims, has_it))
          return axis;
      }
    }
    return -1;
  }

  // An axis that only the result has goes by the op's name for it, unless the formula has another.
  int derived_axis(int dim) {
    const std::string size = size_text(dim);
    if (const int axis = free_axis(size);
        axis >= 0 && !draft_.declarations.axes.contains(op_.dims[dim].name)) {
      draft_.signature.dims[axis].expression = size;
      derived_.push_back(dim);
      return axis;
    }
    Axes taken = draft_.entangled;
    for (size_t i = 0; i < nodes_.size(); ++i) taken = united(taken, axes_of(i));
    Expression name{Kind::name, op_.dims[dim].name, given_.call.position};
    for (int use = 2;; ++use) {
      const int known = draft_.signature.find_dim(name.token);
      if (known >= 0 && draft_.signature.dims[known].expression == size) return known;
      if (!has_axis(taken, known) && !draft_.has_tensor(name.token)) break;
      name.token = fmt::format("{}{}", op_.dims[dim].name, use);
    }
    const int axis = draft_.add_axis(name);
    draft_.signature.dims[axis].expression = size;
    derived_.push_back(dim);
    return axis;
  }

  void inherit_limits() {
    Signature& signature = draft_.signature;
    for (const std::string& text : op_.constraints)
      signature.constraints.push_back(translated(text));
    for (int dim = 0; dim < static_cast<int>(op_.dims.size()); ++dim) {
      const Dim& declared = op_.dims[dim];
      for (const int axis : call_.dims[dim]) {
        Dim& own = signature.dims[axis];
        own.min = std::max(own.min, declared.min);
        own.max = std::min(own.max, declared.max);
        own.longest = std::min(own.longest, declared.longest);
      }
      if (declared.is_derived() && !call_.dims[dim].empty() && !has_axis(derived_, dim)) {
        signature.constraints.push_back(size_text(dim) + " == " + translated(declared.expression));
      }
    }
    for (size_t i = 0; i < op_.inputs.size(); ++i) {
      if (op_.inputs[i].role == Role::index) bind_index(i);
    }
  }

  void bind_index(size_t i) {
    const Axes& range = call_.dims[op_.inputs[i].target];
    if (range.size() != 1) {
      draft_.fail(typed(i), "these indices run along no single axis of the formula's tensors");
    }
    draft_.make_index(nodes_[i], range[0]);
  }

  Node finished() {
    Node node{.kind = Node::Kind::call, .axes = call_.layout(op_.outputs[0].axes), .call = call_};
    node.axes = united(common(order_, node.axes), node.axes);
    // The first argument's order stays, so that the next op's last axis is the one that was typed.
    if (without(node.axes, axes_of(0)).empty()) node.axes = common(axes_of(0), node.axes);
    Axes touched = node.axes;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      node.arguments.push_back({nodes_[i]});
      touched = united(touched, axes_of(i));
    }
    draft_.entangled =
        united(draft_.entangled, without(touched, common(call_.independent(), node.axes)));
    return node;
  }

  Draft& draft_;
  const Given& given_;
  const Op& op_;
  std::vector<int> nodes_;
  std::vector<int> derived_;   // the op's dimensions that became new axes
  std::vector<int> left_out_;  // and those that have no axis, and the size 1
  Axes order_;                 // of a matrix product's axes
  Call call_;
};

}  // namespace

Node bind(Draft& draft, const Given& given) { return Binder(draft, given).bound(); }

}  // namespace kerf::frontend
