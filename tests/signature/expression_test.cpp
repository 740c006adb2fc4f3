#include "signature/expression.h"

#include <gmock/gmock.h>

#include "frontend/lookup.h"
#include "ops/op.h"
#include "signature/requirement.h"

namespace kerf {
namespace {

using testing::HasSubstr;

std::string prefix_form(const Expression& expression) {
  if (expression.operands.empty()) return expression.token;
  std::string text = "(" + expression.token;
  for (const Expression& operand : expression.operands) text += " " + prefix_form(operand);
  return text + ")";
}

std::string parsed(const std::string& text) try {
  return prefix_form(parse_expression(text));
} catch (const Error& error) {
  return error.what();
}

bool holds(const std::string& text, int64_t rows, int64_t cols) {
  return first_broken(Requirement::parse(text, find_op("softmax")), {rows, cols}) == nullptr;
}

TEST(Expression, operators_bind_by_precedence_and_from_the_left) {
  EXPECT_EQ(parsed("a || b && c == d + e * -f"), "(|| a (&& b (== c (+ d (* e (- f))))))");
  EXPECT_EQ(parsed("a - b - c"), "(- (- a b) c)");
  EXPECT_EQ(parsed("n & n-1 == 0"), "(== (& n (- n 1)) 0)");
  EXPECT_EQ(parsed("!(a<=b) != c"), "(!= (! (<= a b)) c)");
}

TEST(Expression, calls_and_exponents_parse) {
  EXPECT_EQ(parsed("max(x, 1e-5) - 2-.5"), "(- (- (max x 1e-5) 2) .5)");
}

TEST(Expression, errors_give_the_column_and_the_remedy) {
  EXPECT_THAT(parsed(""), HasSubstr("column 1: expected a number"));
  EXPECT_THAT(parsed("cols = 8"), HasSubstr("column 6: write =="));
  EXPECT_THAT(parsed("(a + b"), HasSubstr("column 7: expected )"));
  EXPECT_THAT(parsed("1 < n < 9"), HasSubstr("column 7: comparisons do not chain"));
  EXPECT_THAT(parsed("8x + 1"), HasSubstr("column 1: expected a number"));
  EXPECT_THAT(parsed("a \x1b b"), HasSubstr("'a \\x1b b', column 3"));
}

TEST(Expression, depth_is_limited_however_it_arises) {
  std::string chain = "1";
  for (int i = 0; i < 100000; ++i) chain += "+1";
  for (const std::string& text : {std::string(100000, '('), std::string(100000, '!'), chain}) {
    EXPECT_THAT(parsed(text), HasSubstr("levels deep"));
  }
  EXPECT_EQ(parsed(std::string(60, '(') + "n" + std::string(60, ')')), "n");
}

TEST(Requirement, uses_integer_arithmetic) {
  EXPECT_TRUE(holds("cols / 8 * 8 == cols - 1 && !(rows > 2)", 2, 17));
  EXPECT_FALSE(holds("cols / 8 * 8 == cols", 2, 17));
}

TEST(Requirement, division_by_zero_and_overflow_are_false_unless_skipped) {
  EXPECT_FALSE(holds("cols % rows == 0", 0, 4));
  EXPECT_TRUE(holds("rows == 0 || cols % rows == 0", 0, 4));
  EXPECT_FALSE(holds("cols * 9223372036854775807 != 0", 1, 4));
}

}  // namespace
}  // namespace kerf
