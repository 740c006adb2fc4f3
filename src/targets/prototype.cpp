#include "targets/prototype.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "numeric/spelling.h"
#include "signature/block_format.h"
#include "signature/structure.h"

namespace kerf {
namespace {

int64_t dtype_mode(const TargetSpec& spec, const Signature& signature, const Output& output) {
  const Settings fixed = parse_assignments(spec.all("--attr"), "--attr");
  const auto found = fixed.find(output.typed_by);
  if (found == fixed.end()) return 0;
  const Operand& mode = signature.operand(signature.find_operand(output.typed_by));
  return mode.parse(found->second, DType::i64, "--attr " + mode.name).integer(0);
}

std::string element_type_of(const BlockFormat& format) {
  const bool is_short = format.name == "i16" || format.name == "u16";
  return is_short ? std::string(find_c_type(format.name).spelling) : "block_" + format.name;
}

}  // namespace

std::vector<int> Slot::axes_in_memory() const {
  std::vector<int> dims = axes;
  for (size_t k = 0; k < layout.order.size(); ++k) dims[k] = axes[layout.order[k]];
  return dims;
}

bool names_a_type(const std::string& qualifier) {
  return qualifier != kIgnored && qualifier != kPadded && named_order(qualifier).empty();
}

std::optional<DType> array_dtype(const std::string& qualifier) {
  for (const DType dtype : numeric_dtypes()) {
    if (qualifier == c_type_of(dtype).spelling) return dtype;
  }
  return qualifier == "int" ? DType::i32 : lookup_dtype(qualifier);
}

std::vector<int32_t> order_of(const ListItem& item, const Slot& slot, const Signature& signature) {
  std::vector<int32_t> order, usual(slot.axes.size());
  std::iota(usual.begin(), usual.end(), 0);
  for (const std::string& dim : item.axes)
    order.push_back(axis_of(slot.axes, signature.find_dim(dim)));
  for (const std::string& word : item.qualifiers) {
    const std::vector<int32_t> named = named_order(word);
    order.insert(order.end(), named.begin(), named.end());
  }
  if (order.empty() || std::ranges::is_permutation(order, usual)) return order;
  std::vector<std::string> dims;
  dims.reserve(slot.axes.size());
  for (const int dim : slot.axes) dims.push_back(signature.dims[dim].name);
  throw Error(fmt::format("'{}' gives no order of the axes of {}[{}]; name each once",
                          printable(item.text), slot.name, fmt::join(dims, ",")));
}

int Prototype::find_slot(const std::string& name) const {
  const auto found = std::ranges::find(slots, name, &Slot::name);
  return found == slots.end() ? -1 : static_cast<int>(found - slots.begin());
}

bool Prototype::is_told(int dim) const {
  return std::ranges::any_of(
      parameters, [&](const Parameter& p) { return std::ranges::count(p.named_dims, dim) > 0; });
}

bool Prototype::has(Parameter::Kind kind, int index) const {
  return std::any_of(parameters.begin(), parameters.end(),
                     [&](const Parameter& p) { return p.kind == kind && p.index == index; });
}

std::string Prototype::declaration(const std::string& function) const {
  std::vector<std::string> list;
  for (const Parameter& p : parameters) {
    if (p.kind == Parameter::Kind::array) {
      const Slot& slot = slots[p.index];
      const std::string element =
          slot.storage.format
              ? element_type_of(*slot.storage.format)
              : std::string((p.type == nullptr ? c_type_of(slot.dtype) : *p.type).spelling);
      list.push_back(fmt::format("{}{}* {}", slot.written ? "" : "const ", element, p.name));
    } else if (p.kind == Parameter::Kind::scratch) {
      list.push_back("void* " + p.name);
    } else if (p.kind == Parameter::Kind::literal || has_arithmetic(p.name) ||
               p.name.ends_with(']')) {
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
  const auto inputs = std::span(signature.inputs).first(signature.passed_inputs());
  for (int i = 0; const Operand& x : inputs) {
    slots.push_back({input, i++, x.name, x.name, x.axes, x.dtype(dtype),
                     x.role != Role::value && x.dtype(dtype) == DType::i64, false, x.storage});
  }
  for (int i = 0; const Output& y : signature.outputs) {
    const DType type = signature.output_dtype(i, dtype, dtype_mode(spec, signature, y), false);
    slots.push_back({output, i++, y.name, y.name, y.axes, type, y.dtype == DType::i64,
                     pass == Pass::forward, y.storage});
  }
  if (pass == Pass::forward) return slots;
  for (int i = 0; const Output& y : signature.outputs) {
    slots.push_back({output_grad, i++, "d" + y.name, y.name, y.axes, y.gradient_dtype(dtype)});
  }
  for (int i = 0; const Operand& x : inputs) {
    if (x.has_gradient()) {
      slots.push_back(
          {input_grad, i, "d" + x.name, x.name, x.axes, x.dtype(dtype), false, true, x.storage});
    }
    ++i;
  }
  return slots;
}

}  // namespace kerf
