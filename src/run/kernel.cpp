#include "run/kernel.h"

#include <fmt/format.h>

#include "numeric/error.h"

namespace kerf {

Kernel::Kernel(const TargetInfo& of, size_t position, const Settings& user_pins)
    : target(of.spec), index(static_cast<uint32_t>(position)), info(of.kernels[position]) {
  try {
    op = &find_op(info.op);
    settings = parse_assignments(split_list(info.settings), "its settings field");
    check_settings(settings);
    if (!op->has_dtype(info.dtype)) {
      throw Error(fmt::format("{} is not defined for {}; `kerf ops {}` lists its dtypes", op->name,
                              name_of(info.dtype), op->name));
    }
  } catch (const Error& error) {
    throw Error(
        fmt::format("kernel {} of {}: {}", info.name, printable(target.name), error.what()));
  }
  for (const auto* conventions : {&precision_conventions(), &op->conventions}) {
    for (const Convention& convention : *conventions) {
      if (const auto pin = user_pins.find(convention.name); pin != user_pins.end()) {
        pins.insert(*pin);
        settings[pin->first] = pin->second;
      }
    }
  }
  model = declared_model(info.dtype, settings);
  choices = open_choices(op->conventions, settings);
}

std::string Kernel::place() const {
  const std::string suffix = ":" + info.name;
  const bool evident = info.name == op->name || target.name.ends_with(suffix);
  return printable(target.name) + (evident ? "" : suffix) +
         (side == Side::only ? "" : fmt::format(" ({})", name_of(side)));
}

}  // namespace kerf
