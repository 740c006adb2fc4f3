#include "targets/parameter_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "numeric/error.h"
#include "numeric/number_text.h"
#include "numeric/spelling.h"

namespace kerf {
namespace {

using Kind = Parameter::Kind;

constexpr size_t kMostParameters = 64;

// The second is empty if there is no separator.
std::pair<std::string, std::string> split_at(const std::string& text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string::npos) return {text, ""};
  std::pair parts{trimmed(text.substr(0, at)), trimmed(text.substr(at + 1))};
  if (!parts.first.empty() && !parts.second.empty()) return parts;
  throw Error(fmt::format("'{}' needs something on each side of {}, as in n:i32 or x=y",
                          printable(text), separator));
}

std::string stride_name(const Slot& slot) {
  return (slot.axes.size() == 1 ? "inc" : "ld") + slot.name;
}

// The dimension that is summed over comes last, as k does in m, n, k.
std::vector<int> default_size_order(const Signature& signature) {
  std::vector<int> dims;
  const int contracted = signature.find_dim(signature.contracted_dim);
  for (int dim = 0; dim < static_cast<int>(signature.dims.size()); ++dim) {
    if (dim != contracted && !signature.dims[dim].is_derived()) dims.push_back(dim);
  }
  if (contracted >= 0) dims.push_back(contracted);
  return dims;
}

class ParameterParser {
 public:
  ParameterParser(const TargetSpec& spec, const Signature& signature, DType dtype, Pass pass)
      : signature_(signature),
        dtype_(dtype),
        pass_(pass),
        prototype_{slots_of(spec, signature, dtype, pass)} {}

  Prototype& prototype() { return prototype_; }

  void read_result(const std::string& text) try {
    const auto [name, type] = split_at(text, ':');
    if (text == "void") return;
    if (name == "status") {
      prototype_.result = &typed(name, type, find_c_type("int"));
      return;
    }
    std::vector<std::string> choices = {"void", "status"};
    for (const Output& output : signature_.outputs) choices.push_back(output.name);
    const int slot = find_slot(name);
    if (slot < 0 || !slots()[slot].written) throw unknown_name("result", name, choices);
    prototype_.result = &typed(name, type, c_type_of(slots()[slot].dtype));
    prototype_.result_slot = slot;
    prototype_.per_element = signature_.is_elementwise();
  } catch (const Error& error) {
    throw Error(fmt::format("--returns: {}", error.what()));
  }

  std::vector<std::string> tensor_items() const {
    std::vector<std::string> items;
    for (const Slot& slot : slots()) {
      if (find_slot(slot.name) != prototype_.result_slot) items.push_back(slot.name);
    }
    return items;
  }

  void read_parameters(const char* flag, const std::vector<std::string>& items) try {
    if (items.size() > kMostParameters) {
      throw Error(fmt::format("there are too many; give at most {}", kMostParameters));
    }
    for (const std::string& item : items) prototype_.parameters.push_back(parse(item));
    for (Parameter& parameter : prototype_.parameters) {
      if (parameter.kind == Kind::stride) share(parameter);
    }
    for (int slot = 0; slot < static_cast<int>(slots().size()); ++slot) check_passed(slot);
    check_result();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", flag, error.what()));
  }

 private:
  const std::vector<Slot>& slots() const { return prototype_.slots; }

  int find_slot(const std::string& name) const {
    const auto found = std::find_if(slots().begin(), slots().end(),
                                    [&](const Slot& slot) { return slot.name == name; });
    return found == slots().end() ? -1 : static_cast<int>(found - slots().begin());
  }

  static const CType& typed(const std::string& name, const std::string& type, const CType& usual) {
    const CType& chosen = type.empty() ? usual : find_c_type(type);
    if (chosen.is_real() == usual.is_real() && chosen.kind != CType::Kind::pointer) return chosen;
    throw Error(fmt::format("{} cannot be {}; make it {}", name, type,
                            usual.is_real() ? "f32 or f64" : "an integer, such as i32"));
  }

  static const CType& wide_integer(const std::string& name, const std::string& type,
                                   const char* usual) {
    const CType& chosen = typed(name, type, find_c_type(usual));
    if (chosen.holds(INT32_MAX)) return chosen;
    throw Error(fmt::format("{} may not fit in {}; make it i32 or wider", name, type));
  }

  Parameter parse(const std::string& item) const {
    if (item.empty()) throw Error("a parameter is empty; put one name between each two commas");
    const auto [name, type] = split_at(item, ':');
    Parameter p{.text = item, .name = name};
    const int operand = signature_.find_operand(name);
    if (name == "null" || (parse_real(name) && operand < 0)) {
      read_literal(p, type);
    } else if (find_slot(name) >= 0 || name.find('=') != std::string::npos) {
      read_tensor(p, type);
    } else if (signature_.find_dim(name) >= 0) {
      p.kind = Kind::size;
      p.index = signature_.find_dim(name);
      p.attribute = operand - static_cast<int>(signature_.inputs.size());
      p.type = &wide_integer(name, type, "i64");
    } else if (operand >= 0) {
      p.kind = Kind::attribute;
      p.index = operand - static_cast<int>(signature_.inputs.size());
      p.type = &attribute_type(signature_.operand(operand), type);
    } else {
      read_stride(p);
      p.type = &wide_integer(name, type, "i64");
    }
    return p;
  }

  const CType& attribute_type(const Operand& attribute, const std::string& type) const {
    if (attribute.role == Role::seed) return wide_integer(attribute.name, type, "u64");
    const DType dtype = attribute.dtype(dtype_);
    return typed(attribute.name, type,
                 is_float(dtype) && !attribute.type ? real_type() : c_type_of(dtype));
  }

  const CType& real_type() const { return c_type_of(dtype_ == DType::f64 ? dtype_ : DType::f32); }

  void read_literal(Parameter& p, const std::string& type) const {
    const bool null = p.name == "null";
    const std::optional<int64_t> integer = null ? 0 : parse_integer(p.name);
    const CType& usual = integer ? find_c_type(null ? "ptr" : "i64") : real_type();
    p.type = type.empty() ? &usual : &find_c_type(type);
    p.real = parse_real(p.name).value_or(0);
    p.integer = integer.value_or(0);
    if (p.type->is_real() || (integer && p.type->holds(*integer))) return;
    throw Error(fmt::format("{} does not fit in {}; change one of them", p.name, type));
  }

  void read_in_place(Parameter& p) const {
    const auto [from, to] = split_at(p.name, '=');
    p.source = find_slot(from);
    p.index = find_slot(to);
    if (p.source >= 0 && p.index >= 0 && slots()[p.source].written) std::swap(p.source, p.index);
    if (p.source < 0 || p.index < 0 || slots()[p.source].written || !slots()[p.index].written ||
        prototype_.per_element) {
      throw Error(
          fmt::format("'{}' is not INPUT=OUTPUT, an array that is updated in place; write a "
                      "literal alone, and fix an attribute with --attr",
                      printable(p.name)));
    }
    const Slot &source = slots()[p.source], &result = slots()[p.index];
    if (source.axes != result.axes || source.dtype != result.dtype) {
      throw Error(
          fmt::format("{} and {} differ in shape or dtype; pass them separately", from, to));
    }
    p.name = source.name;
  }

  void read_tensor(Parameter& p, const std::string& type) const {
    p.index = find_slot(p.name);
    if (p.index < 0) read_in_place(p);
    const Slot& slot = slots()[p.index];
    p.kind = prototype_.per_element ? Kind::element : Kind::array;
    if (prototype_.per_element) {
      p.type = &typed(p.name, type, c_type_of(slot.dtype));
    } else if (slot.holds_indices) {
      const CType& index_type = wide_integer(p.name, type, "i64");
      if (index_type.size < size_of(slot.dtype)) p.type = &index_type;
    } else if (!type.empty() && type != c_type_of(slot.dtype).spelling &&
               lookup_dtype(type) != slot.dtype) {
      throw Error(fmt::format("{} is an array of {}; choose its type with --dtype", p.name,
                              name_of(slot.dtype)));
    }
  }

  void read_stride(Parameter& p) const {
    p.kind = Kind::stride;
    std::vector<std::string> names = tensor_items();
    for (const Dim& dim : signature_.dims) names.push_back(dim.name);
    for (const Operand& attribute : signature_.attributes) {
      if (attribute.role != Role::size) names.push_back(attribute.name);
    }
    for (int i = 0; i < static_cast<int>(slots().size()) && !prototype_.per_element; ++i) {
      const Slot& slot = slots()[i];
      if (slot.axes.empty()) continue;
      names.push_back(stride_name(slot));
      const bool shared = p.name == "stride" && slot.axes.size() > 1;
      if (shared || p.name == stride_name(slot) || p.name == slot.name + "_stride")
        p.covered.push_back(i);
    }
    if (p.covered.empty()) throw unknown_name(signature_.name + " parameter", p.name, names);
    p.index = p.covered.front();
    for (const int slot : p.covered) {
      if (slots()[slot].axes.back() == slots()[p.index].axes.back()) continue;
      throw Error(fmt::format(
          "the rows of {} and {} differ in length, so they cannot share a stride; write {} and {}",
          slots()[p.index].name, slots()[slot].name, stride_name(slots()[p.index]),
          stride_name(slots()[slot])));
    }
  }

  // The two names of an array that is updated in place have one stride.
  void share(Parameter& stride) const {
    for (const Parameter& p : prototype_.parameters) {
      if (p.source < 0) continue;
      if (p.source == stride.index) stride.covered.push_back(p.index);
      if (p.index == stride.index) stride.covered.push_back(p.source);
    }
  }

  void check_passed(int index) const {
    const Slot& slot = slots()[index];
    const auto is_copied = [&](const Parameter& p) { return p.source == index; };
    const bool passed =
        prototype_.has(Kind::array, index) || prototype_.has(Kind::element, index) ||
        std::any_of(prototype_.parameters.begin(), prototype_.parameters.end(), is_copied);
    if (index == prototype_.result_slot) {
      if (passed) throw Error(fmt::format("the function returns {}, so leave it out", slot.name));
      return;
    }
    // A backward pass takes what it needs of the forward one's tensors.
    if (passed || (pass_ == Pass::backward && slot.name == slot.tensor)) return;
    std::string remedy = "add it";
    if (slot.written && pass_ == Pass::forward) {
      if (index > 0 && slots()[0].axes == slot.axes) {
        remedy += fmt::format(", or write {}={} if the function works in place", slots()[0].name,
                              slot.name);
      }
      remedy += fmt::format(", or give --returns {} if it returns the result", slot.name);
    }
    throw Error(fmt::format("{} is missing; {}", slot.name, remedy));
  }

  void check_result() const {
    if (prototype_.result_slot < 0) return;
    const Slot& slot = slots()[prototype_.result_slot];
    for (const int dim : slot.axes) {
      if (!prototype_.has(Kind::size, dim)) continue;
      throw Error(fmt::format("a function returns one element of {}, so leave out {}", slot.name,
                              signature_.dims[dim].name));
    }
  }

  const Signature& signature_;
  DType dtype_;
  Pass pass_;
  Prototype prototype_;
};

}  // namespace

std::vector<std::string> split_parameters(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list + ",");
  for (std::string item; std::getline(stream, item, ',');) items.push_back(trimmed(item));
  return items;
}

Prototype forward_prototype(const TargetSpec& spec, const Signature& signature, DType dtype) {
  ParameterParser parser(spec, signature, dtype, Pass::forward);
  const Prototype& prototype = parser.prototype();
  parser.read_result(spec.option("--returns").value_or("void"));
  std::vector<std::string> items = parser.tensor_items();
  const std::vector<int> returned =
      prototype.result_slot < 0 ? std::vector<int>() : prototype.slots[prototype.result_slot].axes;
  for (const int dim : default_size_order(signature)) {
    if (std::count(returned.begin(), returned.end(), dim) == 0)
      items.push_back(signature.dims[dim].name);
  }
  for (const Operand& attribute : signature.attributes) {
    // Most functions have one mode, and would be blamed for ignoring the others.
    const bool sets_mode = attribute.role == Role::mode || attribute.role == Role::axis;
    if (attribute.role != Role::size && !sets_mode) items.push_back(attribute.name);
  }
  if (!signature.c_parameters.empty() && prototype.result_slot < 0)
    items = split_parameters(signature.c_parameters);
  if (const std::optional<std::string> list = spec.option("--args"))
    items = split_parameters(*list);
  parser.read_parameters("--args", items);
  return prototype;
}

Prototype backward_prototype(const TargetSpec& spec, const Signature& signature, DType dtype,
                             const Prototype& forward) {
  ParameterParser parser(spec, signature, dtype, Pass::backward);
  Prototype& prototype = parser.prototype();
  if (forward.per_element || forward.result_slot < 0) prototype.result = forward.result;
  if (forward.per_element) {
    if (signature.inputs.size() > 1) {
      throw Error(
          fmt::format("a function cannot return the {} gradients of {}; leave out --backward",
                      signature.inputs.size(), signature.name));
    }
    prototype.per_element = true;
    prototype.result_slot = static_cast<int>(prototype.slots.size()) - 1;
  }
  std::vector<std::string> items = parser.tensor_items();
  for (const Parameter& p : forward.parameters) {
    if (p.kind == Kind::array && p.type != nullptr) items[p.index] = p.text;
    if (p.kind == Kind::size || p.kind == Kind::stride || p.kind == Kind::attribute)
      items.push_back(p.text);
  }
  if (const std::optional<std::string> list = spec.option("--backward-args"))
    items = split_parameters(*list);
  parser.read_parameters("--backward-args", items);
  return prototype;
}

}  // namespace kerf
