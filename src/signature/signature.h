#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "signature/conventions.h"
#include "tensor/case.h"
#include "tensor/value_class.h"

namespace kerf {

// What an operand holds, which decides its dtype and how it is generated and shrunk.
enum class Role : uint8_t {
  value,        // numbers of the kernel's dtype
  index,        // positions along the dimension `within`
  extents,      // the dense shape of a sparse tensor
  coordinates,  // rows of positions in the extents operand `within`
  size,         // the size of the dimension of the same name
  seed,         // for a random op
  option,       // a real number from a short list
};

// A named size that operands share.
struct Dim {
  std::string name;
  int64_t min = 0;
  int64_t max = kMaxElements;
};
using Sizes = std::vector<int64_t>;  // one per Dim

struct Operand {
  std::string name;
  std::vector<std::string> dims;
  Role role = Role::value;
  std::string within;
  // An attribute's default, and for an option the other values to try.
  std::vector<double> values;

  // Set by Signature::resolve.
  std::vector<int> axes;  // the number of each axis's dimension
  int target = -1;        // the number of the dimension or operand that `within` names

  DType dtype(DType kernel_dtype) const;
  Shape shape(const Sizes& sizes) const;
};

struct Output {
  std::string name;
  // A name that no operand has stands for a size that depends on the data.
  std::vector<std::string> dims;
  std::optional<DType> dtype;  // by default the kernel's
  std::string widened_by;      // a convention whose answer "widen" turns integers into i64

  std::vector<int> axes;  // set by Signature::resolve; -1 for a size that depends on the data
};

// What a kernel has to do with an input.
enum class Demand : uint8_t {
  compute,
  compute_or_warn,    // a refusal is a warning
  compute_or_refuse,  // a refusal passes
  optional,           // likewise, and kernels that check nothing are spared it
  refuse,
  nothing,  // any answer or a refusal, but no crash, hang or stray access
};

struct Validity {
  Demand demand = Demand::compute;
  std::string_view kind;  // a short name, which goes into finding ids
  std::string_view why;
};

// Whether an input of `kind` is special in no way but those of `wider`, which may join two with
// "+".
inline bool is_within(std::string_view kind, std::string_view wider) {
  return wider.find(kind) != std::string_view::npos;
}

// What the op does with some kinds of number.
struct EdgeNote {
  ValueClasses classes;
  std::string text;
};

// All that an op declares, its oracle aside.
struct Signature {
  std::string name;
  std::vector<std::string> aliases;
  std::string formula;
  std::vector<DType> dtypes = float_dtypes();
  std::vector<Operand> inputs;
  std::vector<Operand> attributes;
  std::vector<Output> outputs;
  // Only those with limits need be listed; resolve adds the rest.
  std::vector<Dim> dims;
  // Each slice along this dimension is a problem of its own.
  std::string batch_dim;
  // Each output element takes this dimension's size in work, though no input is as large.
  std::string contracted_dim;
  // The op only selects and copies, so no rounding of its inputs excuses a result.
  bool selects = false;
  // The oracle gives the range that samples lie in, and not their values.
  bool samples = false;
  std::vector<Convention> conventions;
  std::vector<EdgeNote> notes;
  // Inputs near which implementations change their method, or results their kind.
  std::vector<double> (*thresholds)(const FloatFormat&) = nullptr;
  Validity (*validity)(const Case&, const Choices&) = nullptr;

  void resolve();

  // Inputs and then attributes, as in a Case.
  size_t num_operands() const { return inputs.size() + attributes.size(); }
  const Operand& operand(size_t i) const {
    return i < inputs.size() ? inputs[i] : attributes[i - inputs.size()];
  }
  // -1 if there is none.
  int find_dim(std::string_view dim_name) const;
  int find_operand(std::string_view operand_name) const;

  bool has_dtype(DType dtype) const;
  bool outputs_depend_on_data() const;
  // Sizes that depend on the data are 0.
  Shape output_shape(size_t output, const Sizes& sizes) const;
  DType output_dtype(size_t output, DType kernel_dtype, const Choices& choices) const;
};

}  // namespace kerf
