#include "ops/oracle.h"

#include "numeric/summation.h"
#include "ops/steps.h"

namespace kerf {
namespace {

template <class R>
Outlines outlines_of(const Op& op, const Recycled<BoundTensor<R>>& operands) {
  Outlines outlines;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool whole = i >= op.inputs.size() && op.operand(i).dtype(DType::f32) == DType::i64;
    outlines.add(operands[i].shape, whole ? operands[i].integer(0) : 0);
  }
  return outlines;
}

// A backward pass is linear in dy, so it may apply a constant first or last. Such constants lie
// within a factor of 4 of 1. The scaled number may overflow, or lose half a subnormal step.
template <class R>
void allow_scaling(const Arithmetic<R>& m, Recycled<BoundTensor<R>>& gradients) {
  constexpr double kMostScale = 4;
  for (BoundTensor<R>& gradient : gradients) {
    for (Bound<R>& x : gradient.values) {
      if (x.is(0) || x.only_nan()) continue;
      const R least_safe = kMostScale * m.step.min_normal;
      if (x.lo < least_safe && x.hi > -least_safe)
        x = m.widened(x, 0, kMostScale * m.step.tiny / 2);
      if (x.hi > m.step.max / kMostScale) x.hi = kInfinity;
      if (x.lo < -m.step.max / kMostScale) x.lo = -kInfinity;
    }
  }
}

template <class R>
void gather(BoundTensor<R>& tensor, const Arrangement& arrangement) {
  tensor.shape = arrangement.plain_shape;
  if (arrangement.keeps_order()) return;
  Bounds<R> plain;
  plain.reserve(arrangement.plain_shape.elements());
  for (const int64_t place : arrangement.places()) plain.push_back(tensor[place]);
  tensor.values = std::move(plain);
}

template <class R>
void scatter(BoundTensor<R>& tensor, const Arrangement& arrangement) {
  tensor.shape = arrangement.shape;
  if (arrangement.keeps_order() && tensor.size() == tensor.shape.elements()) return;
  const Bounds<R> plain = std::move(tensor.values);
  const std::vector<int32_t> groups = tensor.one_of.group_of;
  tensor.resize(arrangement.shape);
  for (int64_t i = 0; const int64_t place : arrangement.places()) {
    if (!groups.empty()) tensor.one_of.group_of[place] = groups[i];
    tensor[place] = plain[i++];
  }
}

template <class R>
void add_up(const Arithmetic<R>& m, BoundTensor<R>& gradient, const Arrangement& arrangement) {
  std::vector<Bounds<R>> terms(arrangement.shape.elements());
  for (int64_t i = 0; const int64_t place : arrangement.places()) {
    const Bound<R> term = m.handed_on(gradient[i++]);
    // Kernels store the terms before they add them, so one that does not fit leaves no answer.
    const bool overflows = term.is_finite() && term.magnitude() > m.storage.max;
    terms[place].push_back(overflows ? term.or_nan() : term);
  }
  gradient.resize(arrangement.shape);
  gradient.totals.clear();
  for (int64_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = sum(m, line_of(terms[i]));
    if (gradient[i].may_nan) gradient[i] = Bound<R>::anything(gradient[i].ideal);
  }
}

}  // namespace

template <class R>
BoundTensor<R> to_bounds(const Tensor& tensor) {
  BoundTensor<R> bounds{tensor.dtype(), tensor.shape()};
  const int64_t size = tensor.size();
  bounds.values.resize(size);
  if (!is_float(tensor.dtype())) {
    for (int64_t i = 0; i < size; ++i) bounds.set_integer(i, tensor.integer(i));
    return bounds;
  }
  tensor.for_each_block([&](int64_t first, std::span<const double> block) {
    for (Bound<R>* next = &bounds[first]; const double x : block) *next++ = Bound<R>::exact(R(x));
  });
  return bounds;
}

template <class R>
BoundTensor<R> read_numbers(const Arithmetic<R>& m, const Tensor& tensor, bool may_perturb) {
  BoundTensor<R> read = to_bounds<R>(tensor);
  const bool perturbs = may_perturb && m.model.conditioning;
  if ((!m.model.flush && !perturbs) || !is_float(tensor.dtype())) return read;
  Model model = m.model;
  // Among wider floats, an 8-bit one is converted before anything could flush it.
  if (is_wide_float(tensor.dtype())) model.storage = tensor.dtype();
  if (!perturbs && (classify_elements(tensor) & kSubnormal) == 0 && model.storage == tensor.dtype())
    return read;
  const Arithmetic<R> own(model);
  for (Bound<R>& x : read.values) x = own.flushed(perturbs ? m.perturbed(x) : x);
  return read;
}

template <class R>
Recycled<BoundTensor<R>> read_operands(const Op& op, const Arithmetic<R>& m, const Case& c) {
  Recycled<BoundTensor<R>> operands;
  operands.reserve(c.operands.size());
  for (size_t i = 0; i < c.operands.size(); ++i) {
    operands.push_back(op.operand(i).role == Role::value
                           ? read_numbers(m, c.operands[i], !op.selects && !op.samples)
                           : to_bounds<R>(c.operands[i]));
  }
  return operands;
}

template <class R>
Evaluation<R> evaluate(const Op& op, const Arithmetic<R>& m, const Choices& choices,
                       Recycled<BoundTensor<R>> operands, std::optional<DType> kernel_dtype) {
  Evaluation<R> e{m, choices, std::move(operands)};
  e.dtype = kernel_dtype.value_or(m.model.storage);
  const Outlines outlines = outlines_of(op, e.in);
  e.form = form_of(op, outlines);
  e.sizes = sizes_of(op, e.form, outlines);
  for (size_t i = 0; i < op.inputs.size() && !e.form.is_plain(); ++i) {
    gather(e.in[i], {op, e.form, e.sizes, i, e.given_shapes.emplace_back(e.in[i].shape)});
  }
  e.out.resize(op.outputs.size());
  for (size_t i = 0; i < e.out.size(); ++i) {
    const int mode = op.find_operand(op.outputs[i].typed_by);
    e.out[i].dtype = op.output_dtype(i, e.dtype, mode < 0 ? 0 : outlines.value(mode),
                                     op.widens(i, e.dtype, choices));
    e.out[i].resize(op.output_shape(i, e.sizes));
  }
  op.forward(e);
  return e;
}

template <class R>
void differentiate(const Op& op, Evaluation<R>& e, Recycled<BoundTensor<R>> out_grad) {
  // A backward pass may read the stored results, or compute them again.
  for (BoundTensor<R>& y : e.out) map_bounds(e.m, steps::Stored(), y.values, y.line());
  e.out_grad = std::move(out_grad);
  for (size_t i = 0; i < e.out_grad.size() && !e.form.is_plain(); ++i) {
    gather(e.out_grad[i], {op, e.form, e.sizes, op.outputs[i].axes});
  }
  e.in_grad.resize(op.inputs.size());
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    e.in_grad[i].dtype = e.in[i].dtype;
    e.in_grad[i].resize(op.inputs[i].has_gradient() ? e.in[i].shape : Shape{0});
  }
  const bool may_scale = e.m.model.overflow && !op.selects;
  if (may_scale) allow_scaling(e.m, e.out_grad);
  op.backward(e);
  if (may_scale) allow_scaling(e.m, e.in_grad);
  for (BoundTensor<R>& gradient : e.in_grad) {
    for (Bound<R>& slope : gradient.values) {
      // Where no derivative exists, libraries agree on nothing.
      if (real::isnan(slope.ideal) || slope.only_nan()) slope = Bound<R>::anything(kNaN);
    }
  }
}

template <class R>
Recycled<BoundTensor<R>> arranged_outputs(const Op& op, const Evaluation<R>& e,
                                          Recycled<BoundTensor<R>> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].slices = slices_of(op, e.form, op.outputs[i].axes, outputs[i].shape);
    if (!e.form.is_plain()) scatter(outputs[i], {op, e.form, e.sizes, op.outputs[i].axes});
  }
  return outputs;
}

template <class R>
Recycled<BoundTensor<R>> arranged_gradients(const Op& op, const Evaluation<R>& e,
                                            Recycled<BoundTensor<R>> gradients) {
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!op.inputs[i].has_gradient()) continue;
    BoundTensor<R>& gradient = gradients[i];
    gradient.slices = slices_of(op, e.form, op.inputs[i].axes, gradient.shape);
    if (e.form.is_plain()) continue;
    const Arrangement arrangement(op, e.form, e.sizes, i, e.given_shapes[i]);
    if (arrangement.shape.elements() == gradient.size()) {
      scatter(gradient, arrangement);
    } else {
      add_up(e.m, gradient, arrangement);
      gradient.slices = {};
    }
  }
  return gradients;
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define KERF_INSTANTIATE(R)                                                                      \
  template BoundTensor<R> to_bounds(const Tensor&);                                              \
  template Recycled<BoundTensor<R>> read_operands(const Op&, const Arithmetic<R>&, const Case&); \
  template Evaluation<R> evaluate(const Op&, const Arithmetic<R>&, const Choices&,               \
                                  Recycled<BoundTensor<R>>, std::optional<DType>);               \
  template BoundTensor<R> read_numbers(const Arithmetic<R>&, const Tensor&, bool);               \
  template Recycled<BoundTensor<R>> arranged_outputs(const Op&, const Evaluation<R>&,            \
                                                     Recycled<BoundTensor<R>>);                  \
  template Recycled<BoundTensor<R>> arranged_gradients(const Op&, const Evaluation<R>&,          \
                                                       Recycled<BoundTensor<R>>);                \
  template void differentiate(const Op&, Evaluation<R>&, Recycled<BoundTensor<R>>);
// NOLINTEND(bugprone-macro-parentheses)
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
