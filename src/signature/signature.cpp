#include "signature/signature.h"

#include <algorithm>

namespace kerf {
namespace {

Shape shape_along(const std::vector<int>& axes, const Sizes& sizes) {
  Shape shape;
  for (const int dim : axes) shape.push_back(dim < 0 ? 0 : sizes[dim]);
  return shape;
}

}  // namespace

DType Operand::dtype(DType kernel_dtype) const {
  if (role == Role::value) return kernel_dtype;
  return role == Role::option ? DType::f64 : DType::i64;
}

Shape Operand::shape(const Sizes& sizes) const { return shape_along(axes, sizes); }

void Signature::resolve() {
  const auto dim_number = [this](const std::string& dim_name) {
    if (find_dim(dim_name) < 0) dims.push_back({dim_name});
    return find_dim(dim_name);
  };
  for (Operand& input : inputs) {
    for (const std::string& dim : input.dims) input.axes.push_back(dim_number(dim));
  }
  for (Operand& input : inputs) {
    if (input.role == Role::index) input.target = dim_number(input.within);
    if (input.role == Role::coordinates) input.target = find_operand(input.within);
  }
  for (Operand& attribute : attributes) {
    if (attribute.role == Role::size) attribute.target = dim_number(attribute.name);
  }
  for (Output& output : outputs) {
    for (const std::string& dim : output.dims) output.axes.push_back(find_dim(dim));
  }
}

int Signature::find_dim(std::string_view dim_name) const {
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i].name == dim_name) return static_cast<int>(i);
  }
  return -1;
}

int Signature::find_operand(std::string_view operand_name) const {
  for (size_t i = 0; i < num_operands(); ++i) {
    if (operand(i).name == operand_name) return static_cast<int>(i);
  }
  return -1;
}

bool Signature::has_dtype(DType dtype) const {
  return std::find(dtypes.begin(), dtypes.end(), dtype) != dtypes.end();
}

bool Signature::outputs_depend_on_data() const {
  return std::any_of(outputs.begin(), outputs.end(), [](const Output& output) {
    return std::find(output.axes.begin(), output.axes.end(), -1) != output.axes.end();
  });
}

Shape Signature::output_shape(size_t output, const Sizes& sizes) const {
  return shape_along(outputs[output].axes, sizes);
}

DType Signature::output_dtype(size_t output, DType kernel_dtype, const Choices& choices) const {
  const Output& declared = outputs[output];
  const bool widened = !declared.widened_by.empty() && !is_float(kernel_dtype) &&
                       choices.is(declared.widened_by, "widen");
  return widened ? DType::i64 : declared.dtype.value_or(kernel_dtype);
}

}  // namespace kerf
