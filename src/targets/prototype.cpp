#include "targets/prototype.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kerf {
namespace {

int64_t dtype_mode(const TargetSpec& spec, const Signature& signature, const Output& output) {
  const Settings fixed = parse_assignments(spec.all("--attr"), "--attr");
  const auto found = fixed.find(output.typed_by);
  if (found == fixed.end()) return 0;
  const Operand& mode = signature.operand(signature.find_operand(output.typed_by));
  return mode.parse(found->second, DType::i64, "--attr " + mode.name).integer(0);
}

}  // namespace

bool Prototype::has(Parameter::Kind kind, int index) const {
  return std::any_of(parameters.begin(), parameters.end(),
                     [&](const Parameter& p) { return p.kind == kind && p.index == index; });
}

std::string Prototype::declaration(const std::string& function) const {
  std::vector<std::string> list;
  for (const Parameter& p : parameters) {
    if (p.kind == Parameter::Kind::array) {
      const Slot& slot = slots[p.index];
      list.push_back(fmt::format(
          "{}{}* {}", slot.written ? "" : "const ",
          p.type == nullptr ? c_type_of(slot.dtype).spelling : p.type->spelling, p.name));
    } else if (p.kind == Parameter::Kind::literal) {
      list.push_back(fmt::format("{} /* {} */", p.type->spelling, p.name));
    } else {
      list.push_back(fmt::format("{} {}", p.type->spelling, p.name));
    }
  }
  return fmt::format("{} {}({})", result == nullptr ? "void" : result->spelling, function,
                     fmt::join(list, ", "));
}

std::vector<Slot> slots_of(const TargetSpec& spec, const Signature& signature, DType dtype,
                           Pass pass) {
  using enum Slot::Group;
  std::vector<Slot> slots;
  slots.reserve(2 * (signature.inputs.size() + signature.outputs.size()));
  for (int i = 0; const Operand& x : signature.inputs) {
    slots.push_back({input, i++, x.name, x.name, x.axes, x.dtype(dtype),
                     x.role != Role::value && x.dtype(dtype) == DType::i64});
  }
  for (int i = 0; const Output& y : signature.outputs) {
    const DType type = signature.output_dtype(i, dtype, dtype_mode(spec, signature, y), false);
    slots.push_back(
        {output, i++, y.name, y.name, y.axes, type, y.dtype == DType::i64, pass == Pass::forward});
  }
  const auto inputs = static_cast<int>(signature.inputs.size());
  for (Slot& slot : slots) {
    if (slot.group == input) slot.transposer = signature.inputs[slot.index].transposer - inputs;
    if (slot.axes.size() == 2 && signature.has_batch(slot.axes))
      slot.axis = signature.axis_operand - inputs;
  }
  if (pass == Pass::forward) return slots;
  for (int i = 0; const Output& y : signature.outputs) {
    slots.push_back({output_grad, i++, "d" + y.name, y.name, y.axes, y.gradient_dtype(dtype)});
  }
  for (int i = 0; const Operand& x : signature.inputs) {
    if (x.has_gradient()) {
      slots.push_back({input_grad, i, "d" + x.name, x.name, x.axes, x.dtype(dtype), false, true});
    }
    ++i;
  }
  return slots;
}

}  // namespace kerf
