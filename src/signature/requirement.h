#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "numeric/recycling.h"

namespace kerf {

struct Expression;
struct Signature;

using Sizes = Recycled<int64_t>;  // one per Dim of a signature

// A condition on the sizes of a call, in C's integer arithmetic: cols % 8 == 0.
class Requirement {
 public:
  // One for each of the conditions that && joins. Throws Error.
  static std::vector<Requirement> parse(const std::string& text, const Signature& signature);

  // Not a condition but a size, for value(). Throws Error.
  static Requirement parse_size(const std::string& text, const Signature& signature);

  // 0 if it divides by zero or overflows.
  int64_t value(const Sizes& sizes) const { return evaluate(terms_.size() - 1, sizes).value_or(0); }
  bool holds(const Sizes& sizes) const { return value(sizes) != 0; }
  // The dimensions that it names, each once.
  const std::vector<int>& dims() const { return dims_; }
  // Whether it reads `dim == ...`, so that the other sizes decide this one.
  bool fixes(int dim) const;
  // All that was typed, of which this may be a part.
  const std::string& text() const { return text_; }

 private:
  enum class Step : uint8_t;
  struct Term {
    Step step;
    int64_t value = 0;  // a number, or a dimension
    size_t left = 0, right = 0;
  };

  size_t add_terms(const Expression& expression, const Signature& signature);
  Term leaf(const Expression& expression, const Signature& signature);
  std::optional<int64_t> evaluate(size_t term, const Sizes& sizes) const;
  static std::optional<int64_t> apply(Step step, int64_t a, int64_t b);

  std::string text_;
  std::vector<Term> terms_;  // each after its operands
  std::vector<int> dims_;
};

// Null if all hold.
const Requirement* first_broken(const std::vector<Requirement>& requirements, const Sizes& sizes);

}  // namespace kerf
