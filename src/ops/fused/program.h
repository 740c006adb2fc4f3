#pragma once

#include <string>
#include <vector>

#include "ops/op.h"

// A formula as a list of steps on tensors whose axes are matched by name.
namespace kerf::fused {

// Numbers of the signature's dimensions, outermost first.
using Axes = std::vector<int>;

bool has_axis(const Axes& axes, int axis);
// `axes`, and then those of `more` that it lacks.
Axes united(Axes axes, const Axes& more);
Axes without(Axes axes, const Axes& dropped);
Axes common(const Axes& axes, const Axes& others);
int64_t count_elements(const Axes& axes, const Sizes& sizes);
// For each element of a tensor with the axes `whole`, its element in one with the axes `part`.
// Throws Error if there are too many.
std::vector<int64_t> places(const Axes& part, const Axes& whole, const Sizes& sizes);

struct Argument {
  int step = 0;
  bool inverse = false;  // it is subtracted, or divided by
  // A factor that a kernel may move into a sum, or out of one.
  bool crosses_sum = false;
  bool was_divisor = false;  // of a divisor, as c is in a / (b / c)
};

// An op of the catalogue. It is run once for each element of `outer`, in its plain form.
struct Call {
  struct Attribute {
    double value = 0;
    int scalar = -1;  // the formula's own attribute that stands here instead
    bool is_default = false;
  };

  const Op* op = nullptr;
  Axes outer;
  std::vector<Axes> dims;  // the axes that each of the op's dimensions stands for
  std::vector<Attribute> attributes;
  std::vector<int> conventions;  // where each of the op's is among the formula's; -1 if nowhere

  // Of an input or output with these dimensions: the axes of all runs, and the shape in one.
  Axes layout(const std::vector<int>& declared) const;
  Shape shape(const std::vector<int>& declared, const Sizes& sizes) const;
  // The axes along which each slice is a problem of its own.
  Axes independent() const;
  // Whether the op only adds up its inputs, or products of them.
  bool accumulates() const;
  // `scalars` are the values of the formula's own attributes.
  double attribute(size_t i, const Sizes& sizes, const std::vector<double>& scalars) const;
  Choices choices(const Choices& of_formula) const;
};

struct Step {
  enum class Kind : uint8_t {
    input,
    scalar,
    number,
    position,  // along its one axis
    size,
    stored,  // an output that a later statement reads
    sum,
    product,
    comparison,
    choice,
    call,
  };

  Kind kind = Kind::number;
  Axes axes;
  std::vector<Argument> arguments;  // earlier steps
  int index = 0;                    // of the input, attribute or dimension
  double number = 0;
  std::string comparison;
  Call call;
  bool is_needed = false;
  bool feeds_arithmetic = false;
  bool has_gradient = false;  // it varies smoothly with a float input

  bool is_leaf() const { return kind <= Kind::size; }
  // Whether a result depends on several elements of an argument.
  bool mixes() const { return kind == Kind::call && !call.op->is_elementwise(); }
};

struct Program {
  std::vector<Step> steps;
  std::vector<int> results;  // the step of each output
};

// The oracle of a formula.
Formula forward_pass(const Signature& signature, const Program& program);
Formula backward_pass(const Signature& signature, const Program& program);

// What the formula's ops ask of a case, and do to a generated one.
Validity validity_of_parts(const Signature& signature, const Program& program, const Case& c,
                           const Choices& choices);
void conform_to_parts(const Signature& signature, const Program& program, Case& c);

}  // namespace kerf::fused
