#include "ops/oracle.h"

namespace kerf {
namespace {

template <class R>
Sizes sizes_of(const Op& op, const std::vector<BoundTensor<R>>& operands) {
  Sizes sizes(op.dims.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = op.operand(i);
    if (operand.role == Role::size) sizes[operand.target] = operands[i].integer(0);
    int axis = 0;
    for (const int dim : operand.axes) sizes[dim] = operands[i].shape[axis++];
  }
  return sizes;
}

}  // namespace

template <class R>
BoundTensor<R> to_bounds(const Tensor& tensor) {
  BoundTensor<R> bounds{tensor.dtype(), tensor.shape()};
  const int64_t size = tensor.size();
  bounds.values.reserve(size);
  const bool floats = is_float(tensor.dtype());
  for (int64_t i = 0; i < size; ++i) {
    bounds.values.push_back(Bound<R>::exact(floats ? R(tensor.real(i)) : R(tensor.integer(i))));
  }
  return bounds;
}

template <class R>
std::vector<BoundTensor<R>> read_operands(const Op& op, const Arithmetic<R>& m, const Case& c) {
  const bool perturb = m.model.conditioning && !op.selects && !op.samples;
  std::vector<BoundTensor<R>> operands;
  operands.reserve(c.operands.size());
  for (size_t i = 0; i < c.operands.size(); ++i) {
    BoundTensor<R>& operand = operands.emplace_back(to_bounds<R>(c.operands[i]));
    const bool disturbed = (m.model.flush || perturb) && op.operand(i).role == Role::value;
    if (!disturbed || !is_float(c.dtype)) continue;
    for (Bound<R>& x : operand.values) x = m.flushed(perturb ? m.perturbed(x) : x);
  }
  return operands;
}

template <class R>
Evaluation<R> evaluate(const Op& op, const Arithmetic<R>& m, const Choices& choices,
                       std::vector<BoundTensor<R>> operands) {
  const Sizes sizes = sizes_of(op, operands);
  Evaluation<R> e{m, choices, std::move(operands)};
  e.out.resize(op.outputs.size());
  for (size_t i = 0; i < e.out.size(); ++i) {
    e.out[i].dtype = op.output_dtype(i, m.model.storage, choices);
    e.out[i].resize(op.output_shape(i, sizes));
  }
  op.forward(e);
  return e;
}

template <class R>
void differentiate(const Op& op, Evaluation<R>& e, std::vector<BoundTensor<R>> out_grad) {
  // A backward pass may read the stored results, or compute them again.
  for (BoundTensor<R>& output : e.out) {
    for (Bound<R>& y : output.values) y = e.m.stored(y);
  }
  e.out_grad = std::move(out_grad);
  e.in_grad.resize(op.inputs.size());
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    e.in_grad[i].dtype = e.in[i].dtype;
    e.in_grad[i].resize(op.inputs[i].role == Role::value ? e.in[i].shape : Shape{0});
  }
  op.backward(e);
  for (BoundTensor<R>& gradient : e.in_grad) {
    for (Bound<R>& slope : gradient.values) {
      // Where no derivative exists, libraries agree on nothing.
      if (real::isnan(slope.ideal) || slope.only_nan()) slope = Bound<R>::anything(kNaN);
    }
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define KERF_INSTANTIATE(R)                                                           \
  template BoundTensor<R> to_bounds(const Tensor&);                                   \
  template std::vector<BoundTensor<R>> read_operands(const Op&, const Arithmetic<R>&, \
                                                     const Case&);                    \
  template Evaluation<R> evaluate(const Op&, const Arithmetic<R>&, const Choices&,    \
                                  std::vector<BoundTensor<R>>);                       \
  template void differentiate(const Op&, Evaluation<R>&, std::vector<BoundTensor<R>>);
// NOLINTEND(bugprone-macro-parentheses)
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)

}  // namespace kerf
