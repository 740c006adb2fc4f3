#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numbers>

#include "numeric/number_text.h"
#include "ops/fused/draft.h"

namespace kerf::fused {
namespace {

using Kind = Expression::Kind;

// A longer chain of sums or products is cut in two, so that names cannot double it at each line.
constexpr size_t kLongestChain = 64;
// Kernels multiply these out.
constexpr int64_t kHighestPower = 4;

// Why an op cannot be part of a formula. Empty if it can.
std::string_view obstacle(const Op& op) {
  const auto is_plain = [](const Operand& input) {
    return input.role == Role::value || input.role == Role::mask || input.role == Role::index;
  };
  if (op.samples || op.inputs.empty()) return "its results are random";
  if (op.outputs.size() > 1) return "it has several outputs";
  if (op.outputs_depend_on_data() || !std::all_of(op.inputs.begin(), op.inputs.end(), is_plain)) {
    return "not all its tensors are numbers, masks or indices of a fixed shape";
  }
  if (!op.has_dtype(DType::f32) || !op.outputs[0].typed_by.empty()) {
    return "a formula computes in one float dtype";
  }
  return "";
}

std::string usage(const Op& op) {
  std::vector<std::string> items;
  items.reserve(op.num_operands());
  for (const Operand& input : op.inputs) items.push_back(input.name);
  for (const Operand& attribute : op.attributes) items.push_back(attribute.name + "=");
  return fmt::format("{}({})", op.name, fmt::join(items, ", "));
}

bool is_same(const Expression& a, const Expression& b) {
  return a.kind == b.kind && a.token == b.token &&
         std::ranges::equal(a.operands, b.operands, is_same);
}

class Compiler {
 public:
  explicit Compiler(Draft& draft) : draft_(draft) {}

  void statement(const Statement& statement, bool last) {
    const Expression& target = statement.targets.front();
    if (statement.has_arrow) draft_.fail(target, "a signature with -> stands alone; write y = ...");
    if (statement.targets.size() > 1) {
      draft_.fail(statement.targets[1], "give each result a statement of its own");
    }
    draft_.check_new_name(target);
    const bool indexed = target.kind == Kind::indexed;
    const Axes declared = draft_.add_axes(target);
    const int step = any_value(statement.values.front());
    draft_.check_new_name(target);
    if (names_.contains(target.token)) {
      draft_.fail(target, fmt::format("{} has a value already; choose another name", target.token));
    }
    if (!indexed && !last) {
      names_[target.token] = step;
      unused_[target.token] = &target;
      return;
    }
    const Axes axes = indexed ? declared : at(step).axes;
    check_axes(target, axes, at(step).axes);
    draft_.add_output(target, axes, dtype_of(step));
    draft_.program.results.push_back(step);
    names_[target.token] =
        dtype_of(step) ? step : draft_.add_step(target, {Step::Kind::stored, axes, {{step}}});
  }

  // A case's tensors have to say how long each axis is.
  void check_axes_have_sizes() const {
    const Signature& signature = draft_.signature;
    for (const Expression* axis : measured_axes_) {
      const auto has_it = [&](const Operand& x) {
        return std::ranges::count(x.dims, axis->token) > 0;
      };
      if (std::ranges::any_of(signature.inputs, has_it) ||
          signature.find_operand(axis->token) >= 0 ||
          signature.dims[signature.find_dim(axis->token)].is_derived())
        continue;
      draft_.fail(*axis, "no input has this axis, so it has no length");
    }
  }

  void check_all_used() const {
    if (unused_.empty()) return;
    draft_.fail(*unused_.begin()->second,
                "nothing uses this; to make it an output, give it its axes, as in y[r,c] = ...");
  }

 private:
  const Step& at(int step) const { return draft_.program.steps[step]; }

  // Of a step that gives no numbers of the kernel's dtype.
  std::optional<DType> dtype_of(int step) const {
    return at(step).kind == Step::Kind::call ? at(step).call.op->outputs[0].dtype : std::nullopt;
  }

  Role role_of(int step) const {
    return at(step).kind == Step::Kind::input ? draft_.signature.inputs[at(step).index].role
                                              : Role::value;
  }

  void check_axes(const Expression& target, const Axes& declared, const Axes& found) const {
    for (size_t i = 0; i < declared.size(); ++i) {
      if (has_axis(found, declared[i])) continue;
      draft_.fail(target.operands[i], fmt::format("the right side has no such axis; it has {}",
                                                  draft_.axes_text(found)));
    }
    const std::vector<std::string> extra = draft_.axis_names(without(found, declared));
    if (extra.empty()) return;
    draft_.fail(target, fmt::format("the right side also has the axis {0}; add it here, or reduce "
                                    "it, as in sum(..., axis={0})",
                                    extra[0]));
  }

  int value(const Expression& expression) {
    const int step = any_value(expression);
    if (dtype_of(step) || role_of(step) == Role::index) {
      draft_.fail(expression, "these are positions, which a formula cannot compute with");
    }
    return step;
  }

  // A tensor that is new takes the role of its first place.
  int any_value(const Expression& expression, Role role = Role::value) {
    switch (expression.kind) {
      case Kind::number:
        return number(expression, parse_real(expression.token).value_or(kNaN));
      case Kind::name:
        return name(expression);
      case Kind::indexed:
        return tensor(expression, role);
      case Kind::call:
        return call(expression);
      case Kind::keyword:
        draft_.fail(expression, "give the tensors first, and without their names");
      default:
        return operation(expression);
    }
  }

  int number(const Expression& where, double value) {
    return draft_.add_step(where, {.kind = Step::Kind::number, .number = value});
  }

  int name(const Expression& expression) {
    const std::string& word = expression.token;
    unused_.erase(word);
    if (const auto known = names_.find(word); known != names_.end()) return known->second;
    if (draft_.signature.find_dim(word) >= 0) {
      const int step = of_axis(expression, Step::Kind::size);
      bare_axes_[step] = &expression;
      return step;
    }
    if (word == "pi") return number(expression, std::numbers::pi);
    if (const std::optional<double> named = parse_real(word)) return number(expression, *named);
    return names_[word] = draft_.add_step(
               expression, {.kind = Step::Kind::scalar, .index = draft_.add_scalar(expression)});
  }

  int of_axis(const Expression& name, Step::Kind kind) {
    const int axis = draft_.add_axis(name);
    draft_.entangled.push_back(axis);
    return draft_.add_step(
        name,
        {.kind = kind, .axes = kind == Step::Kind::position ? Axes{axis} : Axes{}, .index = axis});
  }

  int axis_function(const Expression& call, Step::Kind kind) {
    if (call.operands.size() != 1 || call.operands[0].kind != Kind::name)
      draft_.fail(call, fmt::format("give {0} the name of one axis, as in {0}(i)", call.token));
    measured_axes_.push_back(&call.operands.front());
    return of_axis(call.operands[0], kind);
  }

  // An axis's name in a value that no tensor goes into. Null if there is none.
  const Expression* bare_axis_in(int last) const {
    const Expression* found = nullptr;
    std::vector<bool> is_read(last + 1);
    is_read[last] = true;
    for (int step = last; step >= 0; --step) {
      if (!is_read[step]) continue;
      if (at(step).kind == Step::Kind::input && !at(step).axes.empty()) return nullptr;
      if (bare_axes_.contains(step)) found = bare_axes_.at(step);
      for (const Argument& argument : at(step).arguments) is_read[argument.step] = true;
    }
    return found;
  }

  // j <= i is how people write a causal mask, and would compare two lengths.
  void note_ambiguity(int side) {
    const Expression* axis = bare_axis_in(side);
    if (axis == nullptr || !draft_.ambiguity.empty()) return;
    draft_.ambiguity =
        formula_error(
            draft_.text, axis->position,
            fmt::format("in a comparison, write index({0}) for the position along {0}, or "
                        "size({0}) for its length",
                        axis->token))
            .what();
  }

  int tensor(const Expression& expression, Role role) {
    const Axes axes = draft_.add_axes(expression);
    if (!names_.contains(expression.token)) {
      const int input = draft_.add_input(expression, role);
      return names_[expression.token] = draft_.add_step(
                 expression, {.kind = Step::Kind::input, .axes = axes, .index = input});
    }
    const int step = name(expression);
    if (at(step).axes != axes) {
      draft_.fail(expression, fmt::format("{} has the axes {} already; keep to those",
                                          expression.token, draft_.axes_text(at(step).axes)));
    }
    return step;
  }

  int pointwise(const Expression& where, Step step) {
    for (const Argument& argument : step.arguments) {
      const Axes& axes = at(argument.step).axes;
      step.axes =
          axes.size() > step.axes.size() ? united(axes, step.axes) : united(step.axes, axes);
    }
    return draft_.add_step(where, std::move(step));
  }

  // Brackets do not bind a kernel, so a chain of sums or of products is one step.
  int chain(const Expression& where, Step::Kind kind, const std::vector<Argument>& arguments) {
    Step step{kind};
    for (const Argument& argument : arguments) {
      const Step& source = at(argument.step);
      if (source.kind != kind || source.arguments.size() + step.arguments.size() >= kLongestChain) {
        step.arguments.push_back(argument);
        continue;
      }
      for (const Argument& inner : source.arguments) {
        step.arguments.push_back(
            {.step = inner.step,
             .inverse = inner.inverse != argument.inverse,
             .was_divisor = inner.was_divisor || (inner.inverse && argument.inverse)});
      }
    }
    return pointwise(where, std::move(step));
  }

  int negative(const Expression& where, int step) {
    if (at(step).kind == Step::Kind::number) return number(where, -at(step).number);
    return chain(where, Step::Kind::sum, {{step, true}});
  }

  int power(const Expression& expression) {
    const Expression& exponent = expression.operands[1];
    const int64_t times =
        exponent.kind == Kind::number ? parse_integer(exponent.token).value_or(0) : 0;
    if (times < 1 || times > kHighestPower) return apply(find_op("pow"), expression);
    return chain(expression, Step::Kind::product,
                 std::vector<Argument>(times, {value(expression.operands[0])}));
  }

  int arithmetic(const Expression& expression, char sign) {
    const int left = value(expression.operands[0]), right = value(expression.operands[1]);
    return chain(expression, sign == '+' || sign == '-' ? Step::Kind::sum : Step::Kind::product,
                 {{left}, {right, sign == '-' || sign == '/'}});
  }

  int operation(const Expression& expression) {
    const std::string& token = expression.token;
    if (expression.kind == Kind::unary && token == "-") {
      return negative(expression, value(expression.operands[0]));
    }
    if (token == "**" || token == "^") return power(expression);
    if (token == "@") return apply(find_op("matmul"), expression);
    if (token == "%") draft_.fail(expression, "languages differ on %; write fmod or remainder");
    if (token == "!" || token == "&" || token == "&&" || token == "||") {
      draft_.fail(expression, "a comparison gives 0 or 1; combine those with * and 1 - ...");
    }
    if (token.find_first_of("+-*/") == 0) return arithmetic(expression, token[0]);
    const int left = value(expression.operands[0]), right = value(expression.operands[1]);
    note_ambiguity(left);
    note_ambiguity(right);
    return pointwise(
        expression,
        {.kind = Step::Kind::comparison, .arguments = {{left}, {right}}, .comparison = token});
  }

  int choice(const Expression& expression) {
    const std::vector<Expression>& operands = expression.operands;
    if (operands.size() != 3) draft_.fail(expression, "write it as where(condition, a, b)");
    const int condition = any_value(operands[0], Role::mask);
    const int chosen = value(operands[1]), otherwise = value(operands[2]);
    return pointwise(expression, {Step::Kind::choice, {}, {{condition}, {chosen}, {otherwise}}});
  }

  const Op& op_called(const Expression& expression, const std::string& word) const {
    if (const Op* op = lookup_op(word); op != nullptr && op->definition.empty()) return *op;
    std::vector<std::string> names;
    for (const Op* op : all_ops()) names.push_back(op->name);
    std::string problem = unknown_name("op", word, names).what();
    if (!problem.ends_with('?'))
      problem = problem.substr(0, problem.find(';')) + "; see `kerf ops`.";
    draft_.fail(expression,
                problem + " For what no op expresses, use `kerf diff` with a Python function");
  }

  int call(const Expression& expression) {
    // Without a module, as in torch.sigmoid.
    std::string word = lowercase(expression.token.substr(expression.token.rfind('.') + 1));
    const std::vector<Expression>& operands = expression.operands;
    const bool two = operands.size() == 2 && operands[1].kind != Kind::keyword;
    if (word == "where") return choice(expression);
    if (word == "index") return axis_function(expression, Step::Kind::position);
    if (word == "size") return axis_function(expression, Step::Kind::size);
    if (two && (word == "max" || word == "min")) word += "imum";
    const Op& op = op_called(expression, word);
    for (const auto& [known, sign] :
         {std::pair{"add", '+'}, {"sub", '-'}, {"mul", '*'}, {"div", '/'}}) {
      if (two && op.name == known) return arithmetic(expression, sign);
    }
    // As a tie, this would leave its gradient open everywhere.
    if (two && (op.name == "maximum" || op.name == "minimum") && is_same(operands[0], operands[1]))
      return value(operands[0]);
    return two && op.name == "pow" ? power(expression) : apply(op, expression);
  }

  int input(const Op& op, size_t i, const Expression& expression) {
    const Role role = op.inputs[i].role;
    if (role == Role::value) return value(expression);
    const int step = any_value(expression, role);
    const bool uniform_mask = role == Role::mask && at(step).kind == Step::Kind::number;
    if (role_of(step) != role && !uniform_mask) {
      draft_.fail(expression, fmt::format("{}'s {} holds no numbers; give it a tensor of its own",
                                          op.name, op.inputs[i].name));
    }
    return step;
  }

  void place_attribute(Given& given, size_t position, const Expression& typed) const {
    const Op& op = given.op;
    const bool keyword = typed.kind == Kind::keyword;
    if (keyword && (typed.token == "axis" || typed.token == "dim")) {
      if (given.axis != nullptr)
        draft_.fail(typed, "this is given twice; for two, write axis=[r,c]");
      given.axis = &typed.operands.front();
      return;
    }
    const size_t operand = keyword ? static_cast<size_t>(op.find_operand(typed.token)) : position;
    if (operand < op.inputs.size() || operand >= op.num_operands() ||
        (!keyword && op.sets_form(operand))) {
      draft_.fail(typed,
                  fmt::format("{} has no such argument; write it as {}", op.name, usage(op)));
    }
    if (op.sets_form(operand)) draft_.fail(typed, "axes are matched by name, so leave this out");
    const Expression*& slot = given.attributes[operand - op.inputs.size()];
    if (slot != nullptr) draft_.fail(typed, "this is given twice; keep one");
    slot = keyword ? &typed.operands.front() : &typed;
  }

  int apply(const Op& op, const Expression& expression) {
    if (const std::string_view reason = obstacle(op); !reason.empty()) {
      draft_.fail(expression, fmt::format("{} cannot be part of a formula: {}", op.name, reason));
    }
    const std::vector<Expression>& operands = expression.operands;
    if (operands.size() < op.inputs.size() ||
        operands[op.inputs.size() - 1].kind == Kind::keyword) {
      draft_.fail(
          expression,
          fmt::format(
              "an input is missing; write it as {}. A number, such as 1, may stand for a tensor",
              usage(op)));
    }
    Given given{op, expression, {}, std::vector<const Expression*>(op.attributes.size())};
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i < op.inputs.size()) {
        given.steps.push_back(input(op, i, operands[i]));
      } else {
        place_attribute(given, i, operands[i]);
      }
    }
    return draft_.add_step(expression, bind(draft_, given));
  }

  Draft& draft_;
  std::map<std::string, int> names_;                 // the step of each
  std::map<std::string, const Expression*> unused_;  // intermediates
  std::map<int, const Expression*> bare_axes_;       // by step
  std::vector<const Expression*> measured_axes_;     // in index() and size()
};

}  // namespace

void compile(Draft& draft, const std::vector<Statement>& statements) {
  Compiler compiler(draft);
  for (const Statement& statement : statements) {
    compiler.statement(statement, &statement == &statements.back());
  }
  compiler.check_all_used();
  compiler.check_axes_have_sizes();
}

}  // namespace kerf::fused
