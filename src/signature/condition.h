#pragma once

#include <string>

#include "signature/expression.h"
#include "signature/signature.h"

namespace kerf {

// A question about a case's sizes, attributes and numbers: cols % 8 != 0 && any(x > 88).
class Condition {
 public:
  // Throws Error if it names something that the op lacks.
  Condition(std::string text, const Signature& signature);

  bool holds(const Case& c) const;

 private:
  std::string text_;
  const Signature* signature_;
  Expression tree_;
};

// Of an expression that names only sizes, in real arithmetic. Throws Error.
double value_on_sizes(const std::string& text, const Expression& tree, const Signature& signature,
                      const Sizes& sizes);

}  // namespace kerf
