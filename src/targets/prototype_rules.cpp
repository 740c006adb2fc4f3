#include "targets/prototype_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "numeric/error.h"
#include "signature/requirement.h"

namespace kerf {
namespace {

using Kind = Parameter::Kind;
using Layouts = std::map<std::string, TensorLayout>;

bool is_told(const Prototype& prototype, const Signature& signature, int dim) {
  // A size that is an attribute is fixed as one.
  return prototype.per_element || prototype.has(Kind::size, dim) ||
         signature.dims[dim].is_derived() ||
         signature.find_operand(signature.dims[dim].name) >=
             static_cast<int>(signature.inputs.size());
}

// A size that the function is not told is 1, unless the user's requirements say what it is.
void require_untold_sizes(const Prototype& prototype, const Signature& signature,
                          const std::vector<Requirement>& given, std::vector<std::string>& texts) {
  const auto dims = static_cast<int>(signature.dims.size());
  std::vector<bool> known(dims);
  for (int dim = 0; dim < dims; ++dim) known[dim] = is_told(prototype, signature, dim);
  const auto follows = [&](int dim) {
    const auto is_known = [&](int other) { return other == dim || known[other]; };
    return std::any_of(given.begin(), given.end(), [&](const Requirement& requirement) {
      return requirement.fixes(dim) &&
             std::all_of(requirement.dims().begin(), requirement.dims().end(), is_known);
    });
  };
  for (int round = 0; round < dims; ++round) {
    for (int dim = 0; dim < dims; ++dim) known[dim] = known[dim] || follows(dim);
  }
  if (prototype.result_slot >= 0 && !prototype.per_element) {
    for (const int dim : prototype.slots[prototype.result_slot].axes) known[dim] = false;
  }
  for (int dim = 0; dim < dims; ++dim) {
    const std::string text = signature.dims[dim].name + " == 1";
    if (!known[dim] && std::count(texts.begin(), texts.end(), text) == 0) texts.push_back(text);
  }
}

void fix_untold_attributes(const Prototype& prototype, const Signature& signature,
                           std::vector<std::string>& names) {
  for (int i = 0; const Operand& attribute : signature.attributes) {
    const bool told = attribute.role == Role::size ? prototype.has(Kind::size, attribute.target)
                                                   : prototype.has(Kind::attribute, i);
    if (!told) names.push_back(attribute.name);
    ++i;
  }
}

Layouts layouts_of(const Prototype& forward) {
  Layouts layouts;
  for (const Slot& slot : forward.slots) layouts[slot.tensor].tensor = slot.tensor;
  // Each stride has a gap of its own, so that mixing two up shows.
  int32_t gap = -1;
  for (const Parameter& p : forward.parameters) {
    if (p.kind == Kind::array && p.type != nullptr)
      layouts[forward.slots[p.index].tensor].narrow = true;
    if (p.kind == Kind::stride) gap += 2;
    for (const int slot : p.covered) layouts[forward.slots[slot].tensor].gap = gap;
  }
  return layouts;
}

// Both passes see the same buffers, and a gradient is laid out like its tensor.
void check_backward_layouts(const Prototype& backward, const Layouts& layouts) {
  const auto layout_of = [&](int slot) { return layouts.at(backward.slots[slot].tensor); };
  std::vector<std::string> strided;
  for (const Parameter& p : backward.parameters) {
    for (const int slot : p.covered) {
      if (layout_of(slot).gap == layout_of(p.index).gap) strided.push_back(layout_of(slot).tensor);
    }
  }
  for (const Parameter& p : backward.parameters) {
    if (p.kind != Kind::array) continue;
    const TensorLayout layout = layout_of(p.index);
    const bool untold =
        layout.gap > 0 && std::count(strided.begin(), strided.end(), layout.tensor) == 0;
    const auto differs = [&](const Parameter& stride) {
      return std::count(stride.covered.begin(), stride.covered.end(), p.index) > 0 &&
             layout_of(stride.index).gap != layout.gap;
    };
    if (untold || layout.narrow != (p.type != nullptr) ||
        std::any_of(backward.parameters.begin(), backward.parameters.end(), differs)) {
      throw Error(fmt::format(
          "--backward-args: {} is laid out as {} is in --args; give it the same stride and type",
          p.name, layout.tensor));
    }
  }
}

}  // namespace

CallingRules rules_of(const Signature& signature, const std::vector<std::string>& requirements,
                      const Prototype& forward, const Prototype* backward) {
  std::vector<Requirement> given;
  for (const std::string& text : requirements) {
    const std::vector<Requirement> parts = Requirement::parse(text, signature);
    given.insert(given.end(), parts.begin(), parts.end());
  }
  CallingRules rules;
  require_untold_sizes(forward, signature, given, rules.requirements);
  fix_untold_attributes(forward, signature, rules.fixed_attributes);
  const Layouts layouts = layouts_of(forward);
  for (const auto& entry : layouts) rules.layouts.push_back(entry.second);
  if (backward == nullptr) return rules;
  require_untold_sizes(*backward, signature, given, rules.requirements);
  fix_untold_attributes(*backward, signature, rules.fixed_attributes);
  check_backward_layouts(*backward, layouts);
  return rules;
}

}  // namespace kerf
