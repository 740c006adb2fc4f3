#include "signature/structure.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "numeric/error.h"
#include "numeric/number_text.h"

namespace kerf {
namespace {

double elements_along(const std::vector<int>& axes, const Sizes& sizes) {
  double product = 1;
  // An empty tensor still costs a loop over its other axes.
  for (const int dim : axes) product *= dim < 0 ? 1 : std::max<double>(sizes[dim], 1);
  return product;
}

void check_operand_types(const Signature& signature, const Case& c) {
  if (!signature.has_dtype(c.dtype)) {
    throw Error(fmt::format("{} is not defined for {}; `kerf ops {}` lists its dtypes",
                            signature.name, name_of(c.dtype), signature.name));
  }
  if (c.operands.size() != signature.num_operands()) {
    throw Error(fmt::format("{} takes {} operands", signature.name, signature.num_operands()));
  }
  for (size_t i = 0; i < c.operands.size(); ++i) {
    const Operand& operand = signature.operand(i);
    const Tensor& tensor = c.operands[i];
    if (tensor.dtype() != operand.dtype(c.dtype)) {
      throw Error(fmt::format("{} is {}; make it {}", operand.name, name_of(tensor.dtype()),
                              name_of(operand.dtype(c.dtype))));
    }
    if (tensor.shape().rank() != static_cast<int>(operand.dims.size())) {
      throw Error(fmt::format("{} has shape {}; give it the shape [{}]", operand.name,
                              to_text(tensor.shape()), fmt::join(operand.dims, ", ")));
    }
    if (operand.role == Role::extents && tensor.size() > 0 && tensor.integer(0) > kMaxElements) {
      throw Error(fmt::format("{} asks for more than {} rows, which is kerf's limit", operand.name,
                              kMaxElements));
    }
  }
}

void check_output_grads(const Signature& signature, const Case& c, const Sizes& sizes) {
  if (c.output_grads.empty()) return;
  if (c.output_grads.size() != signature.outputs.size() || !is_float(c.dtype)) {
    throw Error("output_grads needs a float dtype and one tensor for each output");
  }
  for (size_t i = 0; i < c.output_grads.size(); ++i) {
    const Shape shape = signature.output_shape(i, sizes);
    if (c.output_grads[i].shape() != shape || c.output_grads[i].dtype() != c.dtype) {
      throw Error(fmt::format("the gradient of {} must be {} of shape {}",
                              signature.outputs[i].name, name_of(c.dtype), to_text(shape)));
    }
  }
}

Tensor take_along(Tensor tensor, const std::vector<int>& axes, int dim,
                  std::span<const int64_t> positions) {
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis] == dim) tensor = tensor.take(static_cast<int>(axis), positions);
  }
  return tensor;
}

void renumber(Tensor& indices, int64_t old_size, std::span<const int64_t> positions) {
  const auto new_size = static_cast<int64_t>(positions.size());
  std::vector<int64_t> moved_to(old_size);
  for (int64_t i = new_size - 1; i >= 0; --i) moved_to[positions[i]] = i;
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.integer(i);
    if (index >= old_size && index < kMaxElements) {
      indices.set_integer(i, index - old_size + new_size);
    } else if (index >= 0 && index < old_size) {
      indices.set_integer(i, moved_to[index]);
    }
  }
}

}  // namespace

void check_structure(const Signature& signature, const Case& c) {
  check_operand_types(signature, c);
  const Sizes sizes = sizes_of(signature, c);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const Dim& limits = signature.dims[dim];
    if (sizes[dim] < limits.min || sizes[dim] > limits.max) {
      throw Error(fmt::format("{} is {}; keep it between {} and {}", limits.name, sizes[dim],
                              limits.min, limits.max));
    }
  }
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const Operand& input = signature.inputs[i];
    if (c.operands[i].shape() == input.shape(sizes)) continue;
    throw Error(fmt::format("{} has shape {}, but the inputs before it make [{}] = {}", input.name,
                            to_text(c.operands[i].shape()), fmt::join(input.dims, ", "),
                            to_text(input.shape(sizes))));
  }
  if (footprint(signature, sizes) > kMaxElements || work(signature, sizes) > kMaxWork) {
    throw Error(fmt::format("the case is beyond kerf's limits of {} elements and {} products",
                            kMaxElements, kMaxWork));
  }
  check_output_grads(signature, c, sizes);
}

Sizes sizes_of(const Signature& signature, const Case& c) {
  Sizes sizes(signature.dims.size());
  // Backwards, so that the first operand with a dimension sets it.
  for (size_t i = c.operands.size(); i-- > 0;) {
    const Operand& operand = signature.operand(i);
    if (operand.role == Role::size) sizes[operand.target] = c.operands[i].integer(0);
    for (size_t axis = 0; axis < operand.axes.size(); ++axis) {
      sizes[operand.axes[axis]] = c.operands[i].shape()[static_cast<int>(axis)];
    }
  }
  return sizes;
}

int64_t input_elements(const Signature& signature, const Case& c) {
  int64_t count = 0;
  for (size_t i = 0; i < signature.inputs.size(); ++i) count += c.operands[i].size();
  return count;
}

ValueClasses value_classes(const Signature& signature, const Case& c) {
  ValueClasses classes = 0;
  for (size_t i = 0; i < c.operands.size(); ++i) {
    if (signature.operand(i).role == Role::value) classes |= classify_elements(c.operands[i]);
  }
  return classes;
}

Validity validity_of(const Signature& signature, const Case& c, const Choices& choices) {
  return signature.validity == nullptr ? Validity{} : signature.validity(c, choices);
}

double footprint(const Signature& signature, const Sizes& sizes) {
  double elements = 0;
  for (const Operand& input : signature.inputs) elements += elements_along(input.axes, sizes);
  for (const Output& output : signature.outputs) {
    elements = std::max(elements, elements_along(output.axes, sizes));
  }
  return elements;
}

double work(const Signature& signature, const Sizes& sizes) {
  if (signature.contracted_dim.empty()) return footprint(signature, sizes);
  return elements_along(signature.outputs[0].axes, sizes) *
         elements_along({signature.find_dim(signature.contracted_dim)}, sizes);
}

Case blank_case(const Signature& signature, DType dtype, const Sizes& sizes) {
  Case c{signature.name, dtype};
  c.operands.reserve(signature.num_operands());
  for (size_t i = 0; i < signature.num_operands(); ++i) {
    const Operand& operand = signature.operand(i);
    Tensor& tensor = c.operands.emplace_back(operand.dtype(dtype), operand.shape(sizes));
    if (operand.role == Role::size) {
      tensor.set_integer(0, sizes[operand.target]);
    } else if (!operand.values.empty()) {
      tensor.set_real(0, operand.values.front());
    }
  }
  return c;
}

Case take(const Signature& signature, const Case& c, int dim, std::span<const int64_t> positions) {
  const int64_t old_size = sizes_of(signature, c)[dim];
  Case taken = c;
  for (size_t i = 0; i < c.operands.size(); ++i) {
    const Operand& operand = signature.operand(i);
    Tensor& tensor = taken.operands[i];
    tensor = take_along(std::move(tensor), operand.axes, dim, positions);
    if (operand.target != dim) continue;
    if (operand.role == Role::size) tensor.set_integer(0, static_cast<int64_t>(positions.size()));
    if (operand.role == Role::index) renumber(tensor, old_size, positions);
  }
  for (size_t i = 0; i < c.output_grads.size(); ++i) {
    taken.output_grads[i] =
        take_along(c.output_grads[i], signature.outputs[i].axes, dim, positions);
  }
  return taken;
}

Tensor parse_scalar(std::string_view text, DType dtype, std::string_view what) {
  Tensor scalar(dtype, {});
  const auto refusal = [&](std::string_view remedy) {
    return Error(fmt::format("{} is '{}'; {}", what, printable(text.substr(0, 40)), remedy));
  };
  const std::optional<double> real = parse_real(text);
  if (is_float(dtype)) {
    if (!real) throw refusal("write a number, inf, -inf or nan");
    scalar.set_real(0, *real);
    if (std::isfinite(*real) && !std::isfinite(scalar.real(0))) {
      throw refusal(
          fmt::format("{} cannot hold it, so write inf or a smaller number", name_of(dtype)));
    }
    return scalar;
  }
  std::optional<int64_t> integer = parse_integer(text);
  if (!integer && real && std::abs(*real) <= 0x1p53 && *real == std::trunc(*real)) {
    integer = static_cast<int64_t>(*real);
  }
  if (!integer || *integer < lowest_integer(dtype) || *integer > highest_integer(dtype)) {
    throw refusal(fmt::format("write a whole number from {} to {}", lowest_integer(dtype),
                              highest_integer(dtype)));
  }
  scalar.set_integer(0, *integer);
  return scalar;
}

}  // namespace kerf
