#include "report/op_manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "numeric/number_text.h"
#include "store/json_text.h"

namespace kerf {
namespace {

std::vector<std::string_view> dtype_names(const Op& op) {
  std::vector<std::string_view> names;
  names.reserve(op.dtypes.size());
  for (const DType dtype : op.dtypes) names.push_back(name_of(dtype));
  return names;
}

// T stands for the kernel's dtype.
std::string_view type_name(const Operand& operand) {
  return operand.role == Role::value ? "T" : name_of(operand.dtype(DType::f32));
}
std::string_view type_name(const Output& output) {
  return output.dtype ? name_of(*output.dtype) : "T";
}

template <class Declared>
std::string tensors_text(const std::vector<Declared>& tensors) {
  std::vector<std::string> items;
  items.reserve(tensors.size());
  for (const Declared& tensor : tensors) {
    items.push_back(
        fmt::format("{}: {}[{}]", tensor.name, type_name(tensor), fmt::join(tensor.dims, ",")));
  }
  return items.empty() ? "none" : fmt::format("{}", fmt::join(items, ", "));
}

template <class Declared>
Json tensors_json(const std::vector<Declared>& tensors) {
  Json list = Json::array();
  for (const Declared& tensor : tensors) {
    list.push_back({{"name", tensor.name}, {"dtype", type_name(tensor)}, {"shape", tensor.dims}});
  }
  return list;
}

std::vector<std::string> open_answers(const Convention& convention) {
  std::vector<std::string> answers = convention.answers;
  answers.resize(convention.open_answers);
  return answers;
}

std::vector<Convention> conventions_of(const Op& op) {
  std::vector<Convention> all = op.conventions;
  all.insert(all.end(), precision_conventions().begin(), precision_conventions().end());
  return all;
}

}  // namespace

std::string ops_table(const std::vector<const Op*>& ops) {
  std::string text;
  for (const Op* op : ops) {
    text += fmt::format("{:<23} {:<31} {}\n", op->name,
                        fmt::format("{}", fmt::join(dtype_names(*op), " ")),
                        op->backward ? "with gradient" : "");
    text.erase(text.find_last_not_of(" \n") + 1).push_back('\n');
  }
  return text + "`kerf ops OP` says more about one.\n";
}

std::string op_page(const Op& op) {
  std::string text = fmt::format("{}\n  {}\n\n", op.name, op.formula);
  const auto line = [&](std::string_view label, const auto& value) {
    text += fmt::format("{:<12}{}\n", label, value);
  };
  if (!op.aliases.empty()) line("aliases", fmt::format("{}", fmt::join(op.aliases, ", ")));
  line("dtypes (T)", fmt::format("{}", fmt::join(dtype_names(op), " ")));
  line("inputs", tensors_text(op.inputs));
  for (const Operand& attribute : op.attributes) {
    line("attribute", fmt::format("{}: {} = {}", attribute.name, type_name(attribute),
                                  shortest_text(attribute.values.front(), kDouble)));
  }
  line("outputs", tensors_text(op.outputs));
  line("gradient", op.backward ? "yes, for the inputs of type T" : "none");
  for (const EdgeNote& note : op.notes) line("edge", note.text);
  text += "\nconventions, for --set and for a kernel's settings:\n";
  for (const Convention& convention : conventions_of(op)) {
    text += fmt::format("  {}={} (by default {})\n    {}\n", convention.name,
                        fmt::join(convention.answers, "|"),
                        fmt::join(open_answers(convention), " or "), convention.meaning);
  }
  return text;
}

std::string ops_json(const std::vector<const Op*>& ops) {
  Json list = Json::array();
  for (const Op* op : ops) {
    Json attributes = Json::array(), conventions = Json::array(), notes = Json::array();
    for (const Operand& attribute : op->attributes) {
      attributes.push_back({{"name", attribute.name},
                            {"dtype", type_name(attribute)},
                            {"default", attribute.values.front()}});
    }
    for (const Convention& convention : conventions_of(*op)) {
      conventions.push_back({{"name", convention.name},
                             {"answers", convention.answers},
                             {"default", open_answers(convention)},
                             {"meaning", convention.meaning}});
    }
    for (const EdgeNote& note : op->notes) notes.push_back(note.text);
    list.push_back({{"name", op->name},
                    {"aliases", op->aliases},
                    {"formula", op->formula},
                    {"dtypes", dtype_names(*op)},
                    {"inputs", tensors_json(op->inputs)},
                    {"attributes", std::move(attributes)},
                    {"outputs", tensors_json(op->outputs)},
                    {"gradient", static_cast<bool>(op->backward)},
                    {"edges", std::move(notes)},
                    {"conventions", std::move(conventions)}});
  }
  return json_text(list);
}

}  // namespace kerf
