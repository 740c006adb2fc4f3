#include "judge/glance.h"

#include "signature/structure.h"

namespace kerf {
namespace {

// Four times the screen's own margin, which also covers the terms of second order that the glances
// leave out.
constexpr double kGlanceMargin = 0x1p-6;

using GlanceFunction = Glance (*)(const Glimpse&);

GlanceFunction glance_for(const Op& op) {
  constexpr std::pair<std::string_view, GlanceFunction> kGlances[] = {
      {"softmax", glance_at_softmax},
      {"sum", glance_at_sum},
      {"layer_norm", glance_at_layer_norm},
      {"matmul", glance_at_matmul}};
  for (const auto& [name, function] : kGlances) {
    if (op.name == name) return function;
  }
  return nullptr;
}

// Under a wider model a glance would be right too, but would overstate how much is judged.
bool suits(const Model& model) {
  const bool narrow =
      model.storage == DType::f32 || model.storage == DType::f16 || model.storage == DType::bf16;
  return narrow && model.step_format() == kSingle && model.accumulator_format() == kSingle &&
         model.rounding == Rounding::once && !model.tail && model.factor_error == 0;
}

}  // namespace

Glance glance_at(const CheckContext& context, const Choices& choices, bool excuses_overflow) {
  const Op& op = *context.kernel.op;
  const Case& c = context.c;
  const GlanceFunction function = glance_for(op);
  if (function == nullptr || context.has_gradients() || !suits(context.kernel.model)) return {};
  const Tensor& y = context.outcome.outputs[0];
  if (c.operands[0].size() == 0 || y.size() == 0 || y.dtype() != c.dtype ||
      y.contains_bits(poison_bits(y.dtype(), 0)) || y.shape() != output_shapes(op, c)[0]) {
    return {};
  }
  const Shape& shape = c.operands[0].shape();
  const int64_t given = op.axis_operand < 0 ? -1 : c.operands[op.axis_operand].integer(0);
  const auto axis = static_cast<int>(given < 0 ? given + shape.rank() : given);
  Model model = context.kernel.model;
  model.scale = 1 - kGlanceMargin;
  return function({c,
                   y,
                   {shape[axis], shape.stride(axis)},
                   Arithmetic<double>(model),
                   choices,
                   excuses_overflow});
}

}  // namespace kerf
