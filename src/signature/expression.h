#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "numeric/error.h"

// The syntax of every expression that users type. What names, numbers, functions and operators mean
// is up to the caller, which walks the tree.
namespace kerf {

// Walking a tree may recurse this deep.
constexpr int kMaxExpressionDepth = 64;

struct Expression {
  enum class Kind : uint8_t { number, name, call, unary, binary };

  Kind kind = Kind::number;
  std::string token;    // the number or name as typed, the function, or the operator
  size_t position = 0;  // of the token in the text, from 0
  std::vector<Expression> operands;
};

// From loosest to tightest: ||; &&; == != < <= > >=; &; + -; * / %; unary - and !. Unlike in C,
// comparisons do not chain and & binds tighter than they do. Throws Error.
Expression parse_expression(std::string_view text);

// "'cols %% 8', column 7: PROBLEM"
Error expression_error(std::string_view text, size_t position, std::string_view problem);

}  // namespace kerf
