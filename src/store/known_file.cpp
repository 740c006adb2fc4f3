#include "store/known_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "frontend/lookup.h"
#include "numeric/error.h"
#include "numeric/spelling.h"
#include "signature/condition.h"
#include "store/tensor_json.h"
#include "store/text_encoding.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

std::string text_at(const Json& entry, const char* key) {
  return entry.contains(key) && !entry[key].is_null() ? string_of(entry[key], key) : "";
}

std::string name_at(const Json& entry, const char* key) {
  const std::string name = text_at(entry, key);
  return name == "*" ? "" : name;
}

// A name, several in one string, or a list.
std::vector<std::string> names_at(const Json& entry, const char* key) {
  if (!entry.contains(key) || !entry[key].is_array()) return split_list(name_at(entry, key));
  std::vector<std::string> names;
  for (const Json& name : entry[key]) names.push_back(string_of(name, key));
  if (names.empty())
    throw Error(fmt::format(R"({} is an empty list; name some, or write "*")", key));
  return names;
}

Json cases_at(const Json& entry, const char* key) {
  Json cases = entry.value(key, Json::array());
  if (!cases.is_array())
    throw Error(fmt::format("{} is not a list; put its cases in brackets", key));
  return cases;
}

// Beside the classes of numbers it has one word for its structure, of which there is no list.
InputClass parse_input_class(const std::string& text) {
  InputClass input = InputClass::parse(text);
  std::vector<std::string> classes = names_of_classes(UINT8_MAX);
  classes.insert(classes.end(), {"inf", "ordinary"});
  for (const std::string& word : split_list(lowercase(text))) {
    if (std::count(classes.begin(), classes.end(), word) > 0) continue;
    if (word != input.kind || is_misspelt(word, classes))
      throw unknown_name("input class", word, classes);
  }
  return input;
}

Failing parse_failing(const Json& json) {
  check_keys(json, "fails", {"grade", "manner", "got"});
  Failing failing{.manner = text_at(json, "manner")};
  if (json.contains("grade")) failing.grade = parse_grade(text_at(json, "grade"));
  if (json.contains("got")) {
    const Tensor got = parse_tensor(json["got"], DType::f64, "got");
    if (got.size() != 1) throw Error("got is one number; leave out the brackets");
    failing.got = got.real(0);
  }
  return failing;
}

KnownEntry parse_entry(const Json& json) {
  check_keys(json, "it",
             {"target", "kernel", "op", "dtype", "check", "input_class", "when", "reason", "link",
              "example", "fails", "passes", "plain_passes"});
  for (const char* key : {"op", "check"}) {
    // One that was left blank must not hide every finding.
    if (!json.contains(key) || (!json[key].is_array() && split_list(text_at(json, key)).empty()))
      throw Error(fmt::format(R"(it has no "{}"; name one, or write "*" for any)", key));
  }
  KnownEntry entry{.target = name_at(json, "target"),
                   .kernel = name_at(json, "kernel"),
                   .when = text_at(json, "when"),
                   .reason = text_at(json, "reason"),
                   .link = text_at(json, "link")};
  // First, since it may define the op.
  if (json.contains("example")) entry.example = parse_case(json["example"].dump());
  for (const char* key : {"fails", "passes", "plain_passes"}) {
    if (json.contains(key) && !entry.example)
      throw Error(fmt::format(R"("{}" is about an "example"; add one, or leave it out)", key));
  }
  if (json.contains("fails")) entry.fails = parse_failing(json["fails"]);
  for (const Json& passing : cases_at(json, "passes"))
    entry.passes.push_back(parse_case(passing.dump()));
  for (const Json& outline : cases_at(json, "plain_passes"))
    entry.plain_passes.push_back(parse_plain_pass(outline));
  for (const std::string& name : names_at(json, "op")) {
    const Op& op = find_op(name);
    entry.ops.push_back(op.name);
    if (!entry.when.empty()) Condition(entry.when, op);
  }
  if (!entry.when.empty()) parse_expression(entry.when);
  for (const std::string& name : names_at(json, "dtype")) entry.dtypes.push_back(parse_dtype(name));
  for (const std::string& name : names_at(json, "check")) entry.checks.push_back(parse_check(name));
  if (!name_at(json, "input_class").empty())
    entry.input = parse_input_class(name_at(json, "input_class"));
  return entry;
}

std::vector<KnownEntry> parse_known(std::string_view text) {
  const Json file = parse_json(text);
  check_format(file, kKnownFormat);
  if (file.is_object() && file.contains("findings")) {
    throw Error("this is a report; `kerf report accept` makes a list of known findings from it");
  }
  check_keys(file, "the file", {"format", "known", "$schema"});
  if (!file.contains("known") || !file["known"].is_array())
    throw Error(R"(it has no list "known"; write {"known": []})");
  std::vector<KnownEntry> entries;
  for (const Json& json : file["known"]) {
    const auto number = static_cast<uint32_t>(entries.size() + 1);
    try {
      entries.emplace_back(parse_entry(json)).number = number;
    } catch (const Error& error) {
      throw Error(fmt::format("entry {}: {}", number, error.what()));
    }
  }
  return entries;
}

std::vector<KnownEntry> parse_known(const Path& path, std::string_view text) try {
  return parse_known(text);
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}", printable(path.string()), error.what()));
}

// Editors also put a byte-order mark into an empty file.
bool is_blank(std::string_view bytes) try {
  return as_utf8(bytes).find_first_not_of(" \t\r\n") == std::string::npos;
} catch (const Error&) {
  return false;
}

// One with another example may stand for a fault that has changed, or for a second one.
bool is_alike(const KnownEntry& a, const KnownEntry& b) {
  const auto key = [](const KnownEntry& e) {
    const Failing fails = e.fails.value_or(Failing());
    return to_wire(e.kernel, e.ops, e.dtypes, e.checks, e.input.value_or(InputClass()).text(),
                   e.when, e.example.value_or(SavedCase()).calls, fails.grade, fails.manner,
                   number_json(fails.got.value_or(0)).dump());
  };
  return is_same_target(a.target, b.target) && key(a) == key(b);
}

template <class Item>
bool is_among(const Item& item, const std::vector<Item>& items) {
  return items.empty() || std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace

Grade parse_grade(const std::string& name) {
  const auto* found = std::ranges::find(kGradeNames, lowercase(name));
  if (found == kGradeNames.end())
    throw unknown_name("grade", name, {kGradeNames.begin(), kGradeNames.end()});
  return static_cast<Grade>(found - kGradeNames.begin());
}

Json failing_json(const Finding& finding) {
  const Verdict& verdict = finding.verdict;
  Json json{{"grade", kGradeNames[static_cast<size_t>(verdict.grade)]}};
  if (!verdict.manner().empty()) json["manner"] = verdict.manner();
  const bool has_number = !(verdict.got == verdict.ideal);
  if (has_number && !finding.flaky.is_flaky() && verdict.check != Check::range)
    json["got"] = number_json(verdict.got);
  return json;
}

Json example_json(const SavedCase& saved) {
  Json example = parse_json(case_text({.calls = saved.calls, .flaky = saved.flaky}));
  example.erase("format");
  for (const char* group : {"inputs", "output_grads"}) {
    if (!example.contains(group)) continue;
    for (Json& tensor : example[group]) {
      tensor.erase("dtype");
      tensor.erase("strides");
    }
  }
  return example;
}

std::string portable_name(const std::string& target) {
  if (target.starts_with("exec:")) return target;
  const std::string prefix = target.starts_with("py:") ? "py:" : "";
  const size_t slash = target.rfind('/');
  return slash == std::string::npos ? target : prefix + target.substr(slash + 1);
}

bool is_same_target(const std::string& a, const std::string& b) {
  const auto file_of = [](const std::string& target) {
    const std::string path = target.substr(target.starts_with("py:") ? 3 : 0);
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? Path() : Path(path.substr(0, path.find(':', slash)));
  };
  std::error_code missing;
  const bool both =
      std::filesystem::exists(file_of(a), missing) && std::filesystem::exists(file_of(b), missing);
  return portable_name(a) == portable_name(b) &&
         (!both || std::filesystem::equivalent(file_of(a), file_of(b), missing));
}

bool KnownEntry::concerns(const std::string& target_name, const KernelInfo& info) const {
  const Op* op = lookup_op(info.op);
  // A plugin's kernel is the same, whether or not the target names it.
  const auto library = [&](const std::string& name) {
    const std::string suffix = ":" + info.name;
    return name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : name;
  };
  return op != nullptr &&
         (target.empty() || is_same_target(library(target), library(target_name))) &&
         (kernel.empty() || kernel == info.name) && is_among(op->name, ops) &&
         is_among(info.dtype, dtypes);
}

bool KnownEntry::has_check(Check check) const { return is_among(check, checks); }

std::string KnownEntry::title() const {
  std::vector<std::string_view> words(ops.begin(), ops.end());
  for (const DType dtype : dtypes) words.push_back(name_of(dtype));
  for (const Check check : checks) words.push_back(name_of(check));
  return fmt::format("entry {} ({})", number,
                     words.empty() ? "any" : fmt::format("{}", fmt::join(words, " ")));
}

std::vector<KnownEntry> read_known(const Path& path) {
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    throw Error(fmt::format(
        R"(cannot read {}: No such file or directory; to start a list of known findings, write {{"known": []}} to it)",
        printable(path.string())));
  }
  return parse_known(path, read_file(path));
}

size_t add_known(const Path& path, const std::vector<Json>& entries) {
  std::string text = std::filesystem::exists(path) ? read_file(path) : "";
  if (is_blank(text)) text = json_text({{"format", kKnownFormat}, {"known", Json::array()}});
  std::vector<KnownEntry> known = parse_known(path, text);
  std::vector<std::string> added;
  for (const Json& json : entries) {
    KnownEntry entry = parse_entry(json);
    if (std::any_of(known.begin(), known.end(),
                    [&](const KnownEntry& old) { return is_alike(old, entry); }))
      continue;
    known.push_back(std::move(entry));
    std::vector<std::string> lines;
    for (const auto& item : json.items())
      lines.push_back(fmt::format(R"("{}": {})", item.key(), item.value().dump()));
    added.push_back(fmt::format("{{\n      {}\n    }}", fmt::join(lines, ",\n      ")));
  }
  if (!added.empty() || !std::filesystem::exists(path)) {
    const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    prepare_folder(real.parent_path(), "--known");
    write_file(real, with_items_appended(text, "known", added));
  }
  return added.size();
}

}  // namespace kerf
