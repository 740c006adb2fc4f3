#include "targets/stride_parameters.h"

#include <fmt/format.h>

#include <algorithm>

#include "numeric/error.h"

namespace kerf {
namespace {

void check_rows_agree(const Prototype& prototype, const Parameter& p) {
  const Slot& first = prototype.slots[p.index];
  for (const int slot : p.covered) {
    const Slot& other = prototype.slots[slot];
    if (other.axes.size() == 1 && !other.layout.joined.empty()) {
      throw Error(fmt::format("{} shares its buffer, and has no increment; pass 1 in its place",
                              other.name));
    }
    if (other.layout.joined.size() == first.layout.joined.size() &&
        other.storage.format == first.storage.format &&
        (other.axes_in_memory().back() == first.axes_in_memory().back() ||
         (!first.layout.joined.empty() && first.layout.joined == other.layout.joined)))
      continue;
    throw Error(
        fmt::format("the rows of {} and {} differ in length, so they cannot share a stride; "
                    "write {} and {}, or name those that share one as in ldx=ldy",
                    prototype.slots[p.index].name, prototype.slots[slot].name,
                    stride_name(prototype.slots[p.index]), stride_name(prototype.slots[slot])));
  }
}

}  // namespace

std::string stride_name(const Slot& slot) {
  return (slot.axes.size() == 1 ? "inc" : "ld") + slot.name;
}

std::vector<int> strided_by(const Prototype& prototype, const std::string& name) {
  std::vector<int> covered;
  for (int i = 0; i < static_cast<int>(prototype.slots.size()) && !prototype.per_element; ++i) {
    const Slot& slot = prototype.slots[i];
    const bool shared = name == "stride" && slot.axes.size() > 1;
    if (!slot.axes.empty() &&
        (shared || name == stride_name(slot) || name == slot.name + "_stride"))
      covered.push_back(i);
  }
  return covered;
}

// The two names of an array that is updated in place have one stride, and so do joined tensors.
void share_stride(const Prototype& prototype, Parameter& stride) {
  check_rows_agree(prototype, stride);
  for (const Parameter& p : prototype.parameters) {
    if (p.kind != Parameter::Kind::array) continue;
    std::vector<int> sharing = p.covered.empty() ? std::vector{p.index, p.source} : p.covered;
    std::erase(sharing, -1);
    if (std::ranges::count(sharing, stride.index) > 0)
      stride.covered.insert(stride.covered.end(), sharing.begin(), sharing.end());
  }
}

bool has_gaps(const CallingRules& calling) {
  return std::ranges::any_of(calling.layouts, [](const TensorLayout& l) { return l.gap > 0; });
}

}  // namespace kerf
