#include "signature/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "numeric/number_text.h"

namespace kerf {
namespace {

using Kind = Expression::Kind;

struct BinaryOperator {
  std::string_view token;
  int precedence;
};

constexpr int kComparison = 3;
// A token comes before those that it starts with.
constexpr BinaryOperator kBinaryOperators[] = {{"||", 1},
                                               {"&&", 2},
                                               {"==", kComparison},
                                               {"!=", kComparison},
                                               {"<=", kComparison},
                                               {">=", kComparison},
                                               {"<", kComparison},
                                               {">", kComparison},
                                               {"&", 4},
                                               {"+", 5},
                                               {"-", 5},
                                               {"*", 6},
                                               {"/", 6},
                                               {"%", 6}};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
}

int depth_of(const Expression& expression) {
  int deepest = 0;
  for (const Expression& operand : expression.operands) {
    deepest = std::max(deepest, depth_of(operand));
  }
  return deepest + 1;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression whole() {
    Expression expression = operation(1);
    if (rest().starts_with('=')) fail("write == to compare");
    if (rest().starts_with(')')) fail("this ) closes nothing; remove it");
    if (!rest().empty()) fail("expected an operator, such as == or &&");
    return expression;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw expression_error(text_, at_, problem);
  }

  void limit_depth(int depth) const {
    if (depth <= kMaxExpressionDepth) return;
    fail(fmt::format("this is more than {} levels deep; simplify it", kMaxExpressionDepth));
  }

  // From the next token on.
  std::string_view rest() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return text_.substr(at_);
  }

  bool accept(char letter) {
    if (!rest().starts_with(letter)) return false;
    ++at_;
    return true;
  }

  Expression take(Kind kind, size_t length) {
    at_ += length;
    return {kind, std::string(text_.substr(at_ - length, length)), at_ - length};
  }

  void attach(Expression& parent, Expression operand) const {
    limit_depth(depth_of(operand) + 1);
    parent.operands.push_back(std::move(operand));
  }

  const BinaryOperator* next_operator() {
    for (const BinaryOperator& known : kBinaryOperators) {
      if (rest().starts_with(known.token)) return &known;
    }
    return nullptr;
  }

  Expression operation(int least_precedence) {
    Expression left = term();
    bool compared = false;
    for (const BinaryOperator* next = next_operator();
         next != nullptr && next->precedence >= least_precedence; next = next_operator()) {
      if (compared && next->precedence == kComparison) {
        fail("comparisons do not chain; join two with &&");
      }
      compared = next->precedence == kComparison;
      Expression joined = take(Kind::binary, next->token.size());
      attach(joined, std::move(left));
      attach(joined, operation(next->precedence + 1));
      left = std::move(joined);
    }
    return left;
  }

  Expression term() {
    limit_depth(++nesting_);
    Expression expression;
    if (rest().starts_with('-') || rest().starts_with('!')) {
      expression = take(Kind::unary, 1);
      attach(expression, term());
    } else if (accept('(')) {
      expression = operation(1);
      if (!accept(')')) fail("expected )");
    } else if (rest().empty() || !is_word_letter(rest().front())) {
      fail("expected a number, a name or (");
    } else {
      expression = is_digit(rest().front()) || rest().front() == '.' ? number() : name_or_call();
    }
    --nesting_;
    return expression;
  }

  size_t word_end(size_t from) const {
    while (from < text_.size() && is_word_letter(text_[from])) ++from;
    return from;
  }

  Expression number() {
    const auto is_number = [&](size_t end) { return parse_real(text_.substr(at_, end - at_)); };
    size_t end = word_end(at_);
    // The sign of an exponent is part of the number.
    if (!is_number(end) && end < text_.size()) end = word_end(end + 1);
    if (!is_number(end)) fail("expected a number, such as 8 or 1e-5");
    return take(Kind::number, end - at_);
  }

  Expression name_or_call() {
    Expression expression = take(Kind::name, word_end(at_) - at_);
    if (!accept('(')) return expression;
    expression.kind = Kind::call;
    do {
      attach(expression, operation(1));
    } while (accept(','));
    if (!accept(')')) fail("expected , or )");
    return expression;
  }

  std::string_view text_;
  size_t at_ = 0;
  int nesting_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text) { return Parser(text).whole(); }

Error expression_error(std::string_view text, size_t position, std::string_view problem) {
  constexpr size_t kMostShown = 80;
  return Error{fmt::format("'{}{}', column {}: {}", printable(text.substr(0, kMostShown)),
                           text.size() > kMostShown ? "..." : "", position + 1, problem)};
}

}  // namespace kerf
