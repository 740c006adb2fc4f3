#include "signature/conventions.h"

#include <fmt/format.h>

#include "numeric/error.h"

namespace kerf {

std::vector<std::string> assignments(const Settings& settings) {
  std::vector<std::string> items;
  for (const auto& [name, value] : settings) items.push_back(fmt::format("{}={}", name, value));
  return items;
}

Settings parse_assignments(const std::vector<std::string>& items, std::string_view option) {
  Settings settings;
  for (const std::string& item : items) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == item.size()) {
      throw Error(fmt::format("{} has '{}'; write it as NAME=VALUE", option, printable(item)));
    }
    settings[lowercase(item.substr(0, equals))] = lowercase(item.substr(equals + 1));
  }
  return settings;
}

std::vector<std::string> split_list(std::string_view text) {
  constexpr std::string_view kSeparators = ", \t\n";
  std::vector<std::string> items;
  size_t start = text.find_first_not_of(kSeparators);
  while (start != std::string_view::npos) {
    const size_t end = text.find_first_of(kSeparators, start);
    items.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSeparators, end);
  }
  return items;
}

void Choices::add(const Convention& convention, size_t answer) {
  answers_.emplace_back(convention.name, convention.answers[answer]);
}

bool Choices::is(std::string_view convention, std::string_view answer) const {
  for (const auto& [name, chosen] : answers_) {
    if (name == convention) return chosen == answer;
  }
  throw std::logic_error(fmt::format("the op does not declare the convention {}", convention));
}

std::vector<Choices> open_choices(const std::vector<Convention>& conventions,
                                  const Settings& settings) {
  std::vector<Choices> combinations(1);
  for (const Convention& convention : conventions) {
    const auto pinned = settings.find(convention.name);
    std::vector<Choices> extended;
    for (size_t answer = 0; answer < convention.answers.size(); ++answer) {
      const bool open = pinned == settings.end() ? answer < convention.open_answers
                                                 : pinned->second == convention.answers[answer];
      if (!open) continue;
      for (const Choices& combination : combinations) {
        extended.emplace_back(combination).add(convention, answer);
      }
    }
    if (extended.empty()) throw unknown_name("answer", pinned->second, convention.answers);
    combinations = std::move(extended);
  }
  return combinations;
}

const std::vector<Convention>& precision_conventions() {
  static const std::vector<Convention> conventions = {
      {"subnormals", {"keep", "flush"}, 1, "whether subnormal inputs and results may become zero"},
      {"accumulate", {"f32", "native"}, 1, "the type in which a 16-bit kernel adds up"},
      {"rounding",
       {"once", "op", "step"},
       1,
       "whether a 16-bit kernel rounds to 16 bits once, after each op, or at every step"},
  };
  return conventions;
}

Model declared_model(DType dtype, const Settings& settings) {
  const Choices declared = open_choices(precision_conventions(), settings).front();
  Model model{.storage = dtype};
  model.flush = declared.is("subnormals", "flush");
  model.native_accumulator = declared.is("accumulate", "native");
  if (declared.is("rounding", "op")) model.rounding = Rounding::op;
  if (declared.is("rounding", "step")) model.rounding = Rounding::step;
  return model;
}

}  // namespace kerf
