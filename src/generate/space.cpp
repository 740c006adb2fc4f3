#include "generate/space.h"

#include <fmt/format.h>

#include "generate/edge_values.h"
#include "numeric/error.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// Lets a matrix product reach 65 in all its dimensions at the default size.
constexpr double kWorkPerElement = 20;

}  // namespace

Space::Space(const Op& of, DType kernel_dtype, const Settings& settings,
             const PinnedAttributes& attributes)
    : op(of),
      dtype(kernel_dtype),
      choices(open_choices(of.conventions, settings).front()),
      pinned(of.num_operands()),
      core(core_values(kernel_dtype)),
      edges(edge_values(of, kernel_dtype)) {
  for (const auto& [name, text] : attributes) {
    const int i = op.find_operand(name);
    if (i < static_cast<int>(op.inputs.size())) continue;
    const Tensor value = parse_scalar(text, op.operand(i).dtype(dtype), "--attr " + name);
    if (op.operand(i).role == Role::size && value.integer(0) < 0) {
      throw Error(fmt::format("--attr {} is negative; give a size of 0 or more", name));
    }
    pinned[i] = value;
  }
}

Sizes Space::constrained(Sizes sizes) const {
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    sizes[dim] = std::clamp(sizes[dim], op.dims[dim].min, op.dims[dim].max);
  }
  for (size_t i = 0; i < pinned.size(); ++i) {
    const std::optional<Tensor>& pin = pinned[i];
    if (pin && op.operand(i).role == Role::size) sizes[op.operand(i).target] = pin->integer(0);
  }
  return sizes;
}

bool Space::fits(const Sizes& sizes) const {
  const auto limit = static_cast<double>(max_elements);
  return footprint(op, sizes) <= limit &&
         work(op, sizes) <= std::min<double>(kWorkPerElement * limit, kMaxWork);
}

void Space::apply_pins(Case& c) const {
  for (size_t i = 0; i < pinned.size(); ++i) {
    if (const std::optional<Tensor>& pin = pinned[i]) c.operands[i] = *pin;
  }
}

bool Space::sendable(const Case& c) const {
  return !valid_inputs_only || validity_of(op, c, choices).demand <= Demand::compute_or_refuse;
}

bool Space::keeps_pins(const Case& c) const {
  for (size_t i = 0; i < pinned.size(); ++i) {
    if (pinned[i] && pinned[i] != c.operands[i]) return false;
  }
  return true;
}

bool Space::admits(const Case& c) const {
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i].role == Role::extents && c.operands[i].integer(0) > max_elements) return false;
  }
  return keeps_pins(c) && fits(sizes_of(op, c)) && sendable(c);
}

std::vector<int> Space::value_operands() const {
  std::vector<int> found;
  for (size_t i = 0; i < op.num_operands(); ++i) {
    if (op.operand(i).role == Role::value) found.push_back(static_cast<int>(i));
  }
  return found;
}

}  // namespace kerf
