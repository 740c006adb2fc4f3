#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "signature/conventions.h"
#include "signature/requirement.h"
#include "tensor/case.h"
#include "tensor/value_class.h"

namespace kerf {

struct BlockFormat;
struct Distribution;

// What an operand holds, which decides its dtype and how it is generated and shrunk.
enum class Role : uint8_t {
  value,        // numbers, by default of the kernel's dtype
  index,        // positions along the dimension `within`
  extents,      // the dense shape of a sparse tensor
  coordinates,  // rows of positions in the extents operand `within`
  mask,         // booleans
  size,         // the size of the dimension of the same name
  seed,         // for a random op
  option,       // numbers from a short list
  mode,         // a whole number or a name from a short list
  axis,         // where the op's own axis lies among the batch's; see form.h
};

constexpr size_t kMaxOperands = 32;

// A named size that operands share.
struct Dim {
  std::string name;
  int64_t min = 0;
  int64_t max = kMaxElements;
  int64_t longest = kMaxElements;  // that the generators make
  // For a size that follows from the others: "(h - kh + stride) / stride".
  std::string expression;

  // Set by Signature::resolve.
  std::optional<Requirement> derivation;
  std::vector<double> values;  // of a size attribute that lists several, such as a stride

  bool is_derived() const { return !expression.empty(); }
  // Whether the generators vary it as the length of an axis.
  bool is_length() const { return !is_derived() && values.empty(); }
};

// How a kernel's buffer is made of several operands. Only a variant of an op has any of it.
struct Storage {
  std::shared_ptr<const BlockFormat> format;
  int block_axis = -1;
  std::vector<int> fields;  // for an input: the one that holds each of the format's
  // The input that an output, or an input's gradient, is added to.
  int before = -1;
  int given = -1;  // the attribute that is 0 when the kernel gets a null pointer
};

struct Operand {
  std::string name;
  std::vector<std::string> dims;
  Role role = Role::value;
  std::string within;
  // An attribute's default, and then the other values to try.
  std::vector<double> values;
  // For a mode whose values are positions in this list. Without `values`, all are tried.
  std::vector<std::string> names;
  std::optional<DType> type;  // if not that of its role
  std::string transposed_by;  // a mode that swaps this input's last two axes, unless it is 0
  // Each row is a distribution, so a formula may give the class that has all the weight instead.
  bool holds_labels = false;
  // What an index may hold to say that it has no position, as a label of -100 does.
  std::optional<int64_t> sentinel;
  // The dimension along which a graph multiplies it and adds it up, if one does.
  int summed_dim = -1;
  bool wants_gradient = true;
  // What it is in effect full of, for a kernel that does without it.
  std::optional<double> if_absent;
  Storage storage;

  // Set by Signature::resolve.
  std::vector<int> axes;  // the number of each axis's dimension
  int target = -1;        // the number of the dimension or operand that `within` names
  int transposer = -1;    // that of the operand that `transposed_by` names

  DType dtype(DType kernel_dtype) const;
  bool has_gradient() const {
    return wants_gradient && role == Role::value && is_wide_float(type.value_or(DType::f32));
  }
  Shape shape(const Sizes& sizes) const;
  // An attribute's value from its name or number, and back. Throws Error, which names `what`.
  Tensor parse(std::string_view text, DType kernel_dtype, std::string_view what) const;
  std::string text(const Tensor& value) const;
};

struct Output {
  std::string name;
  // A name that is no dimension of the op stands for a size that depends on the data.
  std::vector<std::string> dims;
  std::optional<DType> dtype;  // by default the kernel's, or f32 if that is an 8-bit float
  std::string widened_by;      // a convention whose answer "widen" turns integers into i64
  std::string typed_by;        // a mode whose names are dtypes
  // The op gives this dtype for integers, as quantile gives f64.
  std::optional<DType> for_integers;
  bool holds_positions = false;  // which are right or wrong, whatever a kernel promises
  bool wants_gradient = true;
  Storage storage;

  std::vector<int> axes;  // set by Signature::resolve; -1 for a size that depends on the data

  bool has_gradient() const { return wants_gradient && is_wide_float(dtype.value_or(DType::f32)); }
  // An output without a gradient gets zeros of the kernel's dtype.
  DType gradient_dtype(DType kernel_dtype) const {
    return has_gradient() ? dtype.value_or(kernel_dtype) : kernel_dtype;
  }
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

// A traced reference is defined by JSON, with which no formula starts.
inline bool describes_reference(std::string_view definition) { return definition.starts_with('{'); }

// All that an op declares, its oracle aside.
struct Signature {
  std::string name;
  std::vector<std::string> aliases;
  std::string summary;  // what it computes
  std::vector<DType> dtypes = float_dtypes();
  std::vector<Operand> inputs;
  std::vector<Operand> attributes;
  std::vector<Output> outputs;
  // Only those with limits or an expression need be listed; resolve adds the rest.
  std::vector<Dim> dims;
  // What the sizes of every case meet, as for --require: "k <= cols".
  std::vector<std::string> constraints;
  // Each slice along this dimension is a problem of its own. It comes first in a tensor.
  std::string batch_dim;
  // The batch dimension stands for any number of axes, and the inputs' may broadcast. See form.h.
  bool any_rank = false;
  bool broadcasts = false;
  // Further dimensions whose slices are problems of their own, as a product's rows and columns are.
  std::vector<std::string> separable_dims;
  // Each output element takes this dimension's size in work, times the sizes of `work_dims`.
  std::string contracted_dim;
  std::vector<std::string> work_dims;
  // Its lengths in a real model, if it has too many for all to be large at once.
  std::vector<std::pair<std::string, int64_t>> production_sizes;
  // In place of those, the dimensions of each loop nest. The longest counts as the work.
  std::vector<std::vector<int>> loops;
  double work_per_turn = 1;  // of such a loop
  // Kernels take time in proportion to a row's length and add it up, so they get very long ones.
  bool long_sums = false;
  // The default --args, where that is not the tensors, the sizes and the real attributes.
  std::string c_parameters;
  // The op only selects and copies, so no rounding of its inputs excuses a result.
  bool selects = false;
  // The oracle gives the range that samples lie in, and not their values.
  bool samples = false;
  const Distribution* distribution = nullptr;
  // The op is or holds a convolution, which a kernel may compute by tiles.
  bool convolves = false;
  // The op only adds up its inputs, or products of them.
  bool accumulates = false;
  // Each result is a sum of at most a row's terms.
  bool is_running_sum = false;
  bool gives_whole_numbers = false;
  std::vector<Convention> conventions;
  std::vector<EdgeNote> notes;
  // Inputs near which implementations change their method, or results their kind.
  std::function<std::vector<double>(const FloatFormat&)> thresholds;
  // These two see a case in its plain form. `conform` moves generated values into a domain that
  // chance would not hit, such as positive definite matrices.
  std::function<Validity(const Case&, const Choices&)> validity;
  std::function<void(Case&)> conform;
  // What the values of every case keep to, as for --range: "length=0..cols".
  std::vector<std::string> ranges;
  // The floats that it converts to on the way to its outputs.
  std::vector<DType> inner_dtypes;
  // The op of the catalogue that it is, or that it extends or varies.
  std::string family;
  std::vector<std::string> extensions;
  // It joins the results of several steps, which may cancel.
  bool is_composite = false;
  // For an op that is not in the catalogue: what the user typed, or the JSON that describes a
  // traced reference.
  std::string definition;
  // For a variant: its last inputs, which are parts of other buffers, and the outputs that a kernel
  // writes and kerf does not judge.
  size_t stored_inputs = 0;
  std::vector<Output> ignored_outputs;

  // Set by resolve.
  int batch = -1;                         // the number of batch_dim
  std::vector<int> separable;             // the batch and separable_dims, if every output has them
  int axis_operand = -1;                  // that of the attribute of Role::axis
  std::vector<Requirement> requirements;  // the constraints

  // Again after each change.
  void resolve();

  // Inputs and then attributes, as in a Case.
  size_t num_operands() const { return inputs.size() + attributes.size(); }
  // The first ones, for which a kernel gets a buffer.
  size_t passed_inputs() const { return inputs.size() - stored_inputs; }
  const Operand& operand(size_t i) const {
    return i < inputs.size() ? inputs[i] : attributes[i - inputs.size()];
  }
  // -1 if there is none. A dimension also goes by any axis that has it, as in x.shape[-1].
  int find_dim(std::string_view dim_name) const;
  int find_operand(std::string_view operand_name) const;

  // Whether --op takes it along with that one.
  bool belongs_to(const Signature& named) const {
    return name == named.name || family == named.name;
  }
  bool has_dtype(DType dtype) const;
  // Whether the kernel gets a pointer to an input that may be null.
  bool is_given(const Storage& storage, const Case& c) const {
    return storage.given < 0 || c.operands[inputs.size() + storage.given].integer(0) != 0;
  }
  bool is_traced() const { return describes_reference(definition); }
  // The name by which another process finds it.
  const std::string& source() const { return definition.empty() ? name : definition; }
  // The narrowest float that its numbers come in, which a kernel may also work in.
  DType arithmetic_dtype(DType kernel_dtype) const;
  bool outputs_depend_on_data() const;
  // Whether each result depends on one element of each input.
  bool is_elementwise() const;
  bool has_batch(const std::vector<int>& axes) const {
    return batch >= 0 && !axes.empty() && axes[0] == batch;
  }
  // The gradient of an input that lacks the dimension is a sum along it.
  bool sums_gradients_along(int dim) const;
  // Whether the attribute says how the tensors are arranged, and not what is computed.
  bool sets_form(size_t operand_number) const;
  // Sets the sizes that follow from the others.
  void derive(Sizes& sizes) const;
  // In the plain form. Sizes that depend on the data are 0.
  Shape output_shape(size_t output, const Sizes& sizes) const;
  // `mode` is the value of the output's `typed_by`, if it has one.
  DType output_dtype(size_t output, DType kernel_dtype, int64_t mode, bool widen) const;
  DType output_dtype(size_t output, const Case& c, const Choices& choices) const;
  bool widens(size_t output, DType kernel_dtype, const Choices& choices) const;
};

}  // namespace kerf
