#include "traced/graph_reader.h"

#include <algorithm>

#include "graph/forward.h"
#include "signature/structure.h"
#include "traced/graph_builder.h"

namespace kerf::traced {

using graph::Axes;
using graph::Node;

namespace {

constexpr size_t kMostSteps = 1 << 16, kLongestStepText = 160;
// Ops have no answer only for the shortest of their inputs.
constexpr double kMostElementsInDoubt = 4096;
// Roles of axes, beside the dimensions of ops.
enum : int8_t { kRunsRole = -2, kIndicesRole = -3, kInnerRole = -4 };

int64_t size_in(const Document& value) { return whole_number(value, 0, element_limit()); }

Shape shape_in(const Document& sizes) {
  if (sizes.size() > kMaxRank) throw Error("a shape has too many axes");
  Shape shape;
  for (const Document& size : sizes.get_ref<const Document::array_t&>())
    shape.push_back(size_in(size));
  if (!shape.within_limits()) throw Error("a shape has too many elements");
  return shape;
}

// [shape, strides, first element], within so many elements.
graph::Window window_in(const Document& json, int64_t elements) {
  graph::Window window{shape_in(json.at(0)), {.origin = size_in(json.at(2))}};
  int64_t lowest = window.placement.origin, highest = lowest;
  for (int axis = 0; axis < window.shape.rank(); ++axis) {
    const int64_t stride = whole_number(json.at(1).at(axis), -elements, elements);
    window.placement.strides[axis] = stride;
    (stride < 0 ? lowest : highest) += (window.shape[axis] - 1) * stride;
  }
  if (window.shape.elements() > 0 && (lowest < 0 || highest >= elements))
    throw Error("a window lies outside its tensor");
  return window;
}

bool has_f64_tensor(const Op& op, DType dtype) {
  const auto is_input = [&](const Operand& x) { return x.dtype(dtype) == DType::f64; };
  const auto is_output = [&](const Output& y) { return y.dtype.value_or(dtype) == DType::f64; };
  return std::ranges::any_of(op.inputs, is_input) || std::ranges::any_of(op.outputs, is_output);
}

class GraphReader {
 public:
  GraphReader(const Description& description, const Case& c)
      : description_(description), c_(c), has_f64_(has_f64_tensor(description.op, c.dtype)) {}

  std::shared_ptr<const Instance> read(const Document& json) {
    allow_only(json, {"steps", "results", "assumes", "reads_values"});
    const Document::array_t& steps = list_in(json, "steps");
    if (steps.size() > kMostSteps) throw Error("it has too many steps");
    for (const Document& step : steps) nodes_.push_back(read_step(step));
    graph::Graph& graph = b_.graph();
    for (const Document& step : list_in(json, "assumes"))
      graph.assumptions.push_back(node_of(step));
    const Op& op = description_.op;
    const Recycled<Shape> shapes = output_shapes(op, c_);
    const Document::array_t& results = list_in(json, "results");
    if (results.size() != shapes.size()) return nullptr;
    for (size_t k = 0; k < shapes.size(); ++k) {
      allow_only(results[k], {"step", "shape"});
      const int node = node_of(results[k].at("step"));
      const DType dtype = op.outputs[k].dtype.value_or(c_.dtype);
      if (shape_in(results[k].at("shape")) != shapes[k] ||
          b_.at(node).is_integer() == is_float(dtype))
        return nullptr;
      graph.results.push_back(result(node, shapes[k].elements()));
    }
    const auto instance =
        std::make_shared<Instance>(Instance{{Signature(op)}, validity_, json.dump()});
    graph.mark(op);
    check_gradients();
    graph::attach(instance->op, std::move(graph));
    instance->op.backward = graph::backward_pass(instance->op);
    return instance;
  }

 private:
  int node_of(const Document& step) const {
    return nodes_[whole_number(step, 0, std::ssize(nodes_) - 1)];
  }

  // A node of its own, so that a last cast does not bind the other steps that read it.
  int result(int node, int64_t elements) {
    if (b_.count(node) == 1 && elements != 1) node = b_.read(node, {Shape{elements}});
    if (b_.count(node) != elements) throw Error("a result does not have its shape's size");
    return b_.copy(node, b_.at(node).axes);
  }

  void check_gradients() {
    for (const Node& node : b_.graph().nodes) {
      if (!node.is_needed || !node.has_gradient || node.call.op == nullptr) continue;
      if (node.call.casts() ? !is_float8(*node.dtype) : bool{node.call.op->backward}) continue;
      throw Error(fmt::format("kerf has no gradient for {}; leave out requires_grad", node.text));
    }
  }

  // A reference that works in f64 to be exact does not ask that of an f32 kernel.
  DType dtype_of(const Document& step) const {
    const DType dtype = parse_dtype(step.at("dtype").get<std::string>());
    return dtype == DType::f64 && !has_f64_ ? DType::f32 : dtype;
  }

  Node start(const Document& step, Node::Kind kind, size_t least, size_t most = 0) const {
    Node node{kind};
    set_dtype(node, dtype_of(step));
    for (const Document& argument : list_in(step, "in"))
      node.arguments.push_back({node_of(argument)});
    if (node.arguments.size() < least || node.arguments.size() > std::max(least, most))
      throw Error("a step has the wrong number of arguments");
    return node;
  }

  int read_step(const Document& step) {
    allow_only(step, {"op", "dtype", "in", "at", "index", "value", "values", "count", "window",
                      "windows", "shape", "name", "output", "runs", "shapes", "attrs"});
    const std::string& op = step.at("op").get_ref<const std::string&>();
    b_.set_text(printable(step.value("at", op).substr(0, kLongestStepText)));
    if (op == "+" || op == "-" || op == "*" || op == "/") return arithmetic(step, op[0]);
    if (op == "<" || op == "<=" || op == ">" || op == ">=" || op == "==" || op == "!=")
      return with_sign(step, Node::Kind::comparison, op);
    if (op == "&" || op == "|" || op == "^" || op == "<<" || op == ">>")
      return with_sign(step, Node::Kind::bits, op);
    if (op == "where") return b_.pointwise(start(step, Node::Kind::choice, 3));
    if (op == "read") {
      const int source = start(step, Node::Kind::moved, 1).arguments[0].node;
      return b_.read(source, window_in(step.at("window"), b_.count(source)));
    }
    if (op == "detach") {
      Node node = start(step, Node::Kind::moved, 1);
      node.stops_gradient = true;
      return b_.pointwise(std::move(node));
    }
    if (op == "assemble") return assembled(step);
    if (op == "pick") return pick(step);
    if (op == "cast") return cast(step);
    if (op == "call") return call(step);
    return leaf(step, op);
  }

  int leaf(const Document& step, const std::string& op) {
    Node node = start(step, Node::Kind::number, 0);
    if (op == "number") {
      node.number = real_number(step.at("value"));
    } else if (op == "input") {
      node.kind = Node::Kind::input;
      node.index = static_cast<int>(
          whole_number(step.at("index"), 0, std::ssize(description_.op.inputs) - 1));
      set_dtype(node, c_.operands[node.index].dtype());
      node.axes = b_.flat(c_.operands[node.index].size());
    } else if (op == "positions") {
      node.kind = Node::Kind::position;
      node.axes = {node.index = b_.axis(0, size_in(step.at("count")))};
    } else if (op == "table") {
      node.kind = Node::Kind::table;
      for (const Document& number : list_in(step, "values"))
        node.table.push_back(real_number(number));
      node.axes = b_.flat(std::ssize(node.table));
    } else {
      throw Error(fmt::format("there is no step '{}'; upgrade kerf", printable(op)));
    }
    return b_.add(std::move(node));
  }

  int arithmetic(const Document& step, char sign) {
    Node node =
        start(step, sign == '+' || sign == '-' ? Node::Kind::sum : Node::Kind::product, 1, 2);
    node.arguments.back().inverse = sign == '-' || sign == '/';
    return b_.chain(std::move(node));
  }

  int with_sign(const Document& step, Node::Kind kind, const std::string& sign) {
    Node node = start(step, kind, 2);
    if (!node.is_integer()) throw Error(sign + " gives no float");
    node.sign = sign;
    return b_.pointwise(std::move(node));
  }

  int assembled(const Document& step) {
    Node node = start(step, Node::Kind::assembled, 0, kMostSteps);
    const int64_t elements = size_in(step.at("count"));
    node.axes = b_.flat(elements);
    for (size_t k = 0; k < node.arguments.size(); ++k) {
      node.windows.push_back(window_in(step.at("windows").at(k), elements));
      if (node.windows.back().shape.elements() != b_.count(node.arguments[k].node))
        throw Error("a window does not have its argument's size");
    }
    return b_.add(std::move(node));
  }

  // From a table [runs, one axis for each index, inner], with indices [runs, count].
  int pick(const Document& step) {
    Node node = start(step, Node::Kind::pick, 2, kMaxRank - 1);
    const Shape shape = shape_in(step.at("shape"));
    if (shape.rank() != std::ssize(node.arguments) + 1) throw Error("a table lacks an axis");
    const int runs = b_.axis(kRunsRole, shape[0]),
              inner = b_.axis(kInnerRole, shape[shape.rank() - 1]);
    const int indices = b_.axis(kIndicesRole, size_in(step.at("count")));
    Axes table = {runs};
    for (int k = 1; k < shape.rank() - 1; ++k) {
      if (!b_.at(node.arguments[k].node).is_integer()) throw Error("an index is no integer");
      node.picked.push_back(table.emplace_back(b_.axis(k, shape[k])));
      node.arguments[k].node = b_.along(node.arguments[k].node, {runs, indices});
    }
    table.push_back(inner);
    node.arguments[0].node = b_.along(node.arguments[0].node, table);
    node.axes = {runs, indices, inner};
    return b_.add(std::move(node));
  }

  int cast(const Document& step) {
    Node node = start(step, Node::Kind::moved, 1);
    const DType to = dtype_of(step);
    const Node& source = b_.at(node.arguments[0].node);
    const DType from = source.written_in.value_or(source.dtype.value_or(DType::f32));
    const bool widens = is_float(from) == is_float(to) && size_of(from) < size_of(to);
    if (from == to || widens || (from == DType::boolean && !is_float(to)))
      return b_.pointwise(std::move(node));
    if (!is_float(from) && is_wide_float(to)) {
      node.kind = Node::Kind::converted;
      return b_.pointwise(std::move(node));
    }
    node.kind = Node::Kind::call;
    node.dtype = to;
    const Op& op = *lookup_in_catalogue("cast");
    node.call = {.op = &op, .dims = {source.axes}, .attributes = {{static_cast<double>(to)}}};
    node.call.conventions = conventions_of(op);
    node.axes = source.axes;
    return b_.add(std::move(node));
  }

  // An op that the example's shapes did not reach has the first of its answers.
  std::vector<int> conventions_of(const Op& op) const {
    const auto found = description_.conventions.find(&op);
    return found == description_.conventions.end() ? std::vector(op.conventions.size(), -1)
                                                   : found->second;
  }

  static const Op& part_named(const std::string& name) {
    const Op* op = lookup_in_catalogue(name);
    const auto is_plain = [](const Operand& x) {
      return graph::united({}, x.axes) == x.axes &&
             (x.role == Role::value || x.role == Role::index || x.role == Role::mask);
    };
    if (op != nullptr && !op->inputs.empty() && !op->samples && !op->outputs_depend_on_data() &&
        op->outputs[0].typed_by.empty() && std::ranges::all_of(op->inputs, is_plain))
      return *op;
    throw Error(fmt::format("{} cannot be part of a graph", printable(name)));
  }

  static Tensors attributes_of(const Op& op, const Document& step) {
    Tensors values;
    const Document given = step.value("attrs", Document::object());
    for (const auto& item : given.items()) {
      if (op.find_operand(item.key()) < std::ssize(op.inputs) ||
          op.sets_form(op.find_operand(item.key())))
        throw Error(fmt::format("{} has no attribute {}", op.name, printable(item.key())));
    }
    for (const Operand& declared : op.attributes) {
      const auto found = given.find(declared.name);
      if (found != given.end() && !declared.names.empty()) {
        values.push_back(declared.parse(found->get<std::string>(), DType::f64, declared.name));
      } else {
        values.push_back(
            Tensor(declared.dtype(DType::f64), {},
                   {found == given.end() ? declared.values.front() : real_number(*found)}));
      }
      check_attribute(declared, values.back());
    }
    return values;
  }

  static Sizes sizes_of_call(const Op& op, const std::vector<Shape>& shapes,
                             const Tensors& attributes) {
    Outlines outlines;
    for (const Shape& shape : shapes) outlines.add(shape, 0);
    for (const Tensor& value : attributes)
      outlines.add(value.shape(), value.dtype() == DType::i64 ? value.integer(0) : 0);
    const Form form = form_of(op, outlines);
    const Sizes sizes = sizes_of(op, form, outlines);
    bool fits = form.is_plain() && first_broken(op.requirements, sizes) == nullptr;
    for (size_t k = 0; k < shapes.size(); ++k) fits &= op.inputs[k].shape(sizes) == shapes[k];
    for (size_t dim = 0; dim < sizes.size(); ++dim) fits &= sizes[dim] >= op.dims[dim].min;
    if (fits) return sizes;
    throw Error(
        fmt::format("kerf's {} does not take these sizes; see `kerf ops {}`", op.name, op.name));
  }

  void note_validity(const Node& node, const Sizes& sizes, const Tensors& attributes) {
    const Op& op = *node.call.op;
    if (!op.validity || footprint(op, sizes) > kMostElementsInDoubt) return;
    Case part = blank_case(op, DType::f64, sizes);
    for (size_t k = 0; k < op.inputs.size(); ++k) {
      Tensor& x = part.operands[k];
      if (op.inputs[k].role == Role::value) x.set_reals(0, 1, Recycled<double>(x.size(), 1));
    }
    std::ranges::copy(attributes, part.operands.begin() + std::ssize(op.inputs));
    if (op.conform) op.conform(part);
    const Validity validity = op.validity(part, open_choices(op.conventions, {}).front());
    if (validity.demand > validity_.demand) validity_ = validity;
  }

  // An op of the catalogue in its plain form, `runs` times.
  int call(const Document& step) {
    const Op& op = part_named(step.at("name"));
    Node node = start(step, Node::Kind::call, op.inputs.size());
    std::vector<Shape> shapes;
    shapes.reserve(op.inputs.size());
    for (size_t k = 0; k < op.inputs.size(); ++k)
      shapes.push_back(shape_in(step.at("shapes").at(k)));
    const Tensors attributes = attributes_of(op, step);
    const Sizes sizes = sizes_of_call(op, shapes, attributes);
    graph::Call& call = node.call;
    call.op = &op;
    call.output = whole_number(step.value("output", Document(0)), 0, std::ssize(op.outputs) - 1);
    call.conventions = conventions_of(op);
    if (const int64_t runs = size_in(step.value("runs", Document(1))); runs != 1)
      call.outer = {b_.axis(kRunsRole, runs)};
    for (int dim = 0; dim < std::ssize(sizes); ++dim) {
      call.dims.push_back(op.is_elementwise() ? b_.flat(sizes[dim])
                                              : Axes{b_.axis(dim, sizes[dim])});
    }
    for (const Tensor& value : attributes) call.attributes.push_back({value.real(0)});
    for (size_t k = 0; k < shapes.size(); ++k) {
      int& argument = node.arguments[k].node;
      const bool stands_for_all = k > 0 && b_.count(argument) == 1;
      argument =
          b_.along(argument, stands_for_all || (op.is_elementwise() && b_.count(argument) == 1)
                                 ? Axes()
                                 : call.layout(op.inputs[k].axes));
    }
    node.axes = call.layout(call.result().axes);
    note_validity(node, sizes, attributes);
    return b_.add(std::move(node));
  }

  const Description& description_;
  const Case& c_;
  bool has_f64_;
  GraphBuilder b_;
  std::vector<int> nodes_;  // by step
  Validity validity_;
};

}  // namespace

std::shared_ptr<const Instance> read_graph(const Description& description, const Case& c,
                                           const Document& json) try {
  return GraphReader(description, c).read(json);
} catch (const Document::exception& error) {
  throw Error(fmt::format("the graph is malformed ({})", printable(error.what())));
}

}  // namespace kerf::traced
