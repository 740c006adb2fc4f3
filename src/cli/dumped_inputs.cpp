#include "cli/dumped_inputs.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "numeric/error.h"
#include "report/summary_text.h"
#include "store/case_file.h"
#include "store/dump.h"

namespace kerf {
namespace {

std::map<std::string, std::string> sources_by_input(const Op& op, const Arguments& arguments) {
  std::vector<std::string> names;
  names.reserve(op.inputs.size());
  for (const Operand& input : op.inputs) names.push_back(input.name);
  if (names.empty()) throw Error(fmt::format("{} takes no tensor; leave out --input", op.name));
  std::map<std::string, std::string> sources;
  for (const std::string& given : arguments.inputs) {
    const size_t equals = given.find('=');
    if (equals == std::string::npos) {
      throw Error(
          fmt::format("--input is '{}'; write it like {}=dump.npy", printable(given), names[0]));
    }
    const std::string name = given.substr(0, equals);
    if (std::ranges::count(names, name) == 0) throw unknown_name("input", name, names);
    if (!sources.emplace(name, given.substr(equals + 1)).second)
      throw Error(fmt::format("--input names {} twice; keep one", name));
  }
  for (const std::string& name : names) {
    if (!sources.contains(name))
      throw Error(fmt::format("{0} also takes {1}; add --input {1}=FILE", op.name, name));
  }
  return sources;
}

Tensor as_integers(const Tensor& dumped, DType dtype, const std::string& name) {
  Tensor tensor(dtype, dumped.shape());
  const int64_t lowest = lowest_integer(dtype), highest = highest_integer(dtype);
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const int64_t value = dumped.integer(i);
    if (value < lowest || value > highest) {
      throw Error(fmt::format("{} is {}, which {} cannot hold",
                              element_name(name, dumped.shape(), i), value, name_of(dtype)));
    }
    tensor.set_integer(i, value);
  }
  return tensor;
}

Tensor converted(Tensor dumped, DType dtype, const std::string& name, std::string& notes) {
  if (dumped.dtype() == dtype) return dumped;
  if (is_float(dumped.dtype()) != is_float(dtype)) {
    // Integers may be meant as numbers, or as the bits of a float that NumPy lacks.
    throw Error(fmt::format("{} holds {}, where {} belongs; convert it before you save it{}", name,
                            is_float(dtype) ? "integers" : "floats", name_of(dtype),
                            dtype == DType::bf16 ? ", or save its bits with .view(\"V2\")" : ""));
  }
  if (!is_float(dtype)) return as_integers(dumped, dtype, name);
  Tensor tensor(dtype, dumped.shape());
  uint64_t rounded = 0;
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const double value = dumped.real(i);
    tensor.set_real(i, value);
    if (std::isfinite(value) && !std::isfinite(tensor.real(i))) {
      throw Error(fmt::format("{} is {}, which {} cannot hold; give a wider --dtype",
                              element_name(name, dumped.shape(), i), element_text(dumped, i),
                              name_of(dtype)));
    }
    rounded += tensor.real(i) == value || std::isnan(value) ? 0 : 1;
  }
  notes += fmt::format("note: {} is converted from {} to {}{}\n", name, name_of(dumped.dtype()),
                       name_of(dtype),
                       rounded == 0 ? "" : ", which rounds " + counted(rounded, "element"));
  return tensor;
}

}  // namespace

std::vector<Tensor> read_inputs(const Op& op, const Arguments& arguments) {
  const std::map<std::string, std::string> sources = sources_by_input(op, arguments);
  std::optional<DType> hint;
  if (!arguments.dtypes.empty()) hint = parse_dtype(arguments.dtypes.front());
  std::vector<Tensor> inputs;
  inputs.reserve(op.inputs.size());
  for (const Operand& input : op.inputs)
    inputs.push_back(read_dump(sources.at(input.name), input.name, hint));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.inputs[i].role != Role::value || inputs[i].size() > 0) continue;
    throw Error(fmt::format("{} has the shape {}, and so no element to judge; dump another call",
                            op.inputs[i].name, to_text(inputs[i].shape())));
  }
  return inputs;
}

DType dumped_dtype(const Op& op, const std::vector<Tensor>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.inputs[i].role == Role::value && !op.inputs[i].type) return inputs[i].dtype();
  }
  return DType::f32;
}

Case dumped_case(const Op& op, DType dtype, std::vector<Tensor> inputs, std::string& notes) {
  Case c{op.name, dtype};
  for (size_t i = 0; const Operand& input : op.inputs) {
    c.operands.push_back(fit_rank(
        op, converted(std::move(inputs[i++]), input.dtype(dtype), input.name, notes), input.axes));
  }
  for (const Operand& attribute : op.attributes)
    c.operands.emplace_back(attribute.dtype(dtype), Shape(),
                            std::initializer_list<double>{attribute.values.front()});
  return c;
}

}  // namespace kerf
