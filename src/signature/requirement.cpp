#include "signature/requirement.h"

#include <fmt/format.h>

#include <algorithm>

#include "numeric/number_text.h"
#include "signature/expression.h"
#include "signature/signature.h"

namespace kerf {

enum class Requirement::Step : uint8_t {
  either,
  both,
  equal,
  unequal,
  less,
  at_most,
  greater,
  at_least,
  common_bits,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  number,
  size,
};

namespace {

using Kind = Expression::Kind;

// In the order of Step.
constexpr std::string_view kOperators[] = {"||", "&&", "==", "!=", "<", "<=", ">",
                                           ">=", "&",  "+",  "-",  "*", "/",  "%"};

void split_conditions(const Expression& expression, std::vector<const Expression*>& conditions) {
  if (expression.token != "&&") {
    conditions.push_back(&expression);
    return;
  }
  for (const Expression& operand : expression.operands) split_conditions(operand, conditions);
}

bool is_condition(const Expression& expression) {
  const auto* arithmetic = std::find(std::begin(kOperators), std::end(kOperators), "&");
  return expression.token == "!" ||
         std::find(std::begin(kOperators), arithmetic, expression.token) != arithmetic;
}

}  // namespace

std::vector<Requirement> Requirement::parse(const std::string& text,
                                            const Signature& signature) try {
  const Expression whole = parse_expression(text);
  std::vector<const Expression*> conditions;
  split_conditions(whole, conditions);
  std::vector<Requirement> requirements;
  for (const Expression* condition : conditions) {
    Requirement& requirement = requirements.emplace_back();
    requirement.text_ = text;
    requirement.add_terms(*condition, signature);
    // C would read `cols % 8` as the opposite of what its author means.
    if (!is_condition(*condition)) {
      throw expression_error(text, condition->position,
                             "this is a number; compare it with something, as in n % 8 == 0");
    }
  }
  return requirements;
} catch (const Error& error) {
  throw Error(fmt::format("--require {}", error.what()));
}

Requirement Requirement::parse_size(const std::string& text, const Signature& signature) {
  Requirement size;
  size.text_ = text;
  size.add_terms(parse_expression(text), signature);
  return size;
}

Requirement::Term Requirement::leaf(const Expression& expression, const Signature& signature) {
  const auto mistake = [&](const std::string& problem) {
    return expression_error(text_, expression.position, problem);
  };
  if (expression.kind == Kind::call) throw mistake("there are no functions here; use operators");
  if (expression.kind == Kind::number) {
    const std::optional<int64_t> number = parse_integer(expression.token);
    if (!number) throw mistake("sizes are integers; write a whole number in decimal");
    return {Step::number, *number};
  }
  const int dim = signature.find_dim(expression.token);
  if (dim >= 0) {
    if (std::find(dims_.begin(), dims_.end(), dim) == dims_.end()) dims_.push_back(dim);
    return {Step::size, dim};
  }
  if (signature.find_operand(expression.token) >= static_cast<int>(signature.inputs.size())) {
    throw mistake(fmt::format("{0} is not a size; fix it with --attr {0}=VALUE", expression.token));
  }
  std::vector<std::string> names;
  names.reserve(signature.dims.size());
  for (const Dim& known : signature.dims) names.push_back(known.name);
  throw mistake(unknown_name(signature.name + " size", expression.token, names).what());
}

size_t Requirement::add_terms(const Expression& expression, const Signature& signature) {
  // A size that follows from others cannot be moved to meet a condition, but they can.
  const int dim = expression.kind == Kind::name ? signature.find_dim(expression.token) : -1;
  if (dim >= 0 && signature.dims[dim].is_derived()) {
    return add_terms(parse_expression(signature.dims[dim].expression), signature);
  }
  Term term{};
  if (expression.kind == Kind::binary) {
    const auto* known = std::find(std::begin(kOperators), std::end(kOperators), expression.token);
    term.step = static_cast<Step>(known - std::begin(kOperators));
    term.left = add_terms(expression.operands[0], signature);
    term.right = add_terms(expression.operands[1], signature);
  } else if (expression.kind == Kind::unary) {
    // -x is 0 - x, and !x is 0 == x.
    term.step = expression.token == "-" ? Step::subtract : Step::equal;
    term.left = terms_.size();
    terms_.push_back({Step::number, 0});
    term.right = add_terms(expression.operands[0], signature);
  } else {
    term = leaf(expression, signature);
  }
  terms_.push_back(term);
  return terms_.size() - 1;
}

std::optional<int64_t> Requirement::apply(Step step, int64_t a, int64_t b) {
  int64_t result = 0;
  const auto unless = [&](bool overflow) {
    return overflow ? std::nullopt : std::optional(result);
  };
  switch (step) {
    case Step::equal:
      return a == b;
    case Step::unequal:
      return a != b;
    case Step::less:
      return a < b;
    case Step::at_most:
      return a <= b;
    case Step::greater:
      return a > b;
    case Step::at_least:
      return a >= b;
    case Step::common_bits:
      return a & b;
    case Step::add:
      return unless(__builtin_add_overflow(a, b, &result));
    case Step::subtract:
      return unless(__builtin_sub_overflow(a, b, &result));
    case Step::multiply:
      return unless(__builtin_mul_overflow(a, b, &result));
    case Step::divide:
    case Step::remainder:
      if (b == 0 || (a == INT64_MIN && b == -1)) return std::nullopt;
      return step == Step::divide ? a / b : a % b;
    default:  // && or ||, which `a` has left open
      return b != 0;
  }
}

std::optional<int64_t> Requirement::evaluate(size_t term, const Sizes& sizes) const {
  const auto& [step, value, left, right] = terms_[term];
  if (step == Step::number) return value;
  if (step == Step::size) return sizes[value];
  const std::optional<int64_t> a = evaluate(left, sizes);
  if (!a) return std::nullopt;
  if (step == Step::either && *a != 0) return 1;
  if (step == Step::both && *a == 0) return 0;
  const std::optional<int64_t> b = evaluate(right, sizes);
  return b ? apply(step, *a, *b) : std::nullopt;
}

bool Requirement::fixes(int dim) const {
  const auto is_dim = [&](const Term& t) { return t.step == Step::size && t.value == dim; };
  const Term& top = terms_.back();
  return top.step == Step::equal && (is_dim(terms_[top.left]) || is_dim(terms_[top.right])) &&
         std::count_if(terms_.begin(), terms_.end(), is_dim) == 1;
}

const Requirement* first_broken(const std::vector<Requirement>& requirements, const Sizes& sizes) {
  for (const Requirement& requirement : requirements) {
    if (!requirement.holds(sizes)) return &requirement;
  }
  return nullptr;
}

}  // namespace kerf
