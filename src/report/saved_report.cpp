#include "report/saved_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "frontend/lookup.h"
#include "numeric/error.h"
#include "report/finding_text.h"
#include "report/report_folder.h"
#include "report/standing.h"
#include "report/summary_text.h"
#include "report_schema.h"

namespace kerf {
namespace {

constexpr size_t kMostLacksShown = 5;

// Holds a report to the types, ranges and required keys of its schema. The schema's lists of names
// are left out, since a later release may add to those.
class SchemaCheck {
 public:
  // The keys that the schema lacks. Throws Error.
  static std::set<std::string> unknown_keys(const Json& report) {
    SchemaCheck walk;
    walk.check(report, {&schema()}, "");
    return walk.unknown_;
  }

 private:
  using Rules = std::vector<const Json*>;

  static const Json& schema() {
    static const Json parsed = Json::parse(kReportSchema);
    return parsed;
  }

  static Error flaw(std::string_view place, std::string_view problem) {
    return Error{fmt::format("it is no whole report: {} {}; give a report.json of kerf's",
                             place.empty() ? "the file" : printable(place.substr(0, 200)),
                             problem)};
  }

  static bool has_type(const Json& value, const Json& type) {
    if (type.is_array())
      return std::any_of(type.begin(), type.end(), [&](auto& one) { return has_type(value, one); });
    const auto& name = type.get_ref<const std::string&>();
    return name == "integer" ? value.is_number_integer() : name == value.type_name();
  }

  // With those that they refer to.
  static Rules expanded(Rules rules) {
    for (size_t i = 0; i < rules.size(); ++i) {
      const Json& rule = *rules[i];
      if (rule.contains("$ref")) {
        const auto& reference = rule["$ref"].get_ref<const std::string&>();
        rules.push_back(&schema()["definitions"][reference.substr(reference.rfind('/') + 1)]);
      }
      if (!rule.contains("allOf")) continue;
      for (const Json& part : rule["allOf"]) rules.push_back(&part);
    }
    return rules;
  }

  static void check_own(const Json& value, const Json& rule, const std::string& place) {
    if (rule.contains("type") && !has_type(value, rule["type"]))
      throw flaw(place, fmt::format("is not of the type {}", rule["type"].dump()));
    // A share that was added up may be a rounding above 1.
    const bool too_large =
        value.is_number_integer() && value.get<double>() > rule.value("maximum", kInfinity);
    if (too_large || (value.is_number() && value.get<double>() < rule.value("minimum", -kInfinity)))
      throw flaw(place, fmt::format("cannot be {}", value.dump()));
    if (value.is_array() && value.size() > rule.value("maxItems", SIZE_MAX))
      throw flaw(place, "is too long");
    if (!rule.contains("required")) return;
    for (const Json& key : rule["required"]) {
      if (!value.contains(key.get_ref<const std::string&>()))
        throw flaw(place, "lacks " + key.dump());
    }
  }

  void check_member(const std::string& key, const Json& value, const Rules& of_object,
                    const std::string& place) {
    Rules rules;
    for (const Json* rule : of_object) {
      if (rule->contains("properties") && (*rule)["properties"].contains(key)) {
        rules.push_back(&(*rule)["properties"][key]);
      } else if (rule->contains("additionalProperties")) {
        rules.push_back(&(*rule)["additionalProperties"]);
      }
    }
    if (rules.empty()) {
      unknown_.insert(printable(key.substr(0, 80)));
    } else {
      check(value, std::move(rules), place.empty() ? key : place + "." + key);
    }
  }

  void check(const Json& value, Rules rules, const std::string& place) {
    rules = expanded(std::move(rules));
    // Such a rule admits anything.
    if (rules.size() == 1 && !rules[0]->contains("type") && rules[0]->contains("description"))
      return;
    for (const Json* rule : rules) check_own(value, *rule, place);
    if (value.is_object()) {
      for (const auto& item : value.items()) check_member(item.key(), item.value(), rules, place);
    }
    for (const Json* rule : rules) {
      for (size_t i = 0; value.is_array() && rule->contains("items") && i < value.size(); ++i)
        check(value[i], {&(*rule)["items"]}, fmt::format("{}[{}]", place, i));
    }
  }

  std::set<std::string> unknown_;
};

void check_case_path(const std::string& text) {
  const Path path = text;
  if (path.parent_path() == "cases" && path.extension() == ".json" && printable(text) == text)
    return;
  throw Error(
      fmt::format("the case {} is not in the folder cases; move it there", printable(text)));
}

// Returns the keys that this kerf does not know.
std::set<std::string> check_report(Json& report) {
  check_format(report, kReportFormat);
  if (report.is_object()) {
    report.emplace("format", kReportFormat);
    for (const char* key : {"problems", "known", "stale", "matched_entries"})
      report.emplace(key, Json::array());
    // Earlier builds wrote null for it, in a merge of runs that compared nothing.
    const Json::json_pointer counts("/summary/compared_by_class");
    if (report.contains(counts) && report[counts].is_null()) report[counts] = Json::object();
  }
  std::set<std::string> unknown = SchemaCheck::unknown_keys(report);
  for (const char* list : {"findings", "known"}) {
    for (const Json& finding : report[list]) check_case_path(finding["case"]);
  }
  return unknown;
}

std::string line_at(const Json& object, const char* key) {
  return printable(object.value(key, ""));
}

}  // namespace

SavedReport read_report(const Path& path) {
  SavedReport report{std::filesystem::is_directory(path) ? path / "report.json" : path};
  const std::string text = read_file(report.path);
  const std::string name = printable(report.path.string());
  try {
    report.json = parse_json(text);
    if (const std::set<std::string> unknown = check_report(report.json); !unknown.empty()) {
      fmt::print(stderr, "note: {} has keys that this kerf does not know: {}\n", name,
                 fmt::join(unknown, ", "));
    }
    add_missing_counts(report.json);
    add_verdict(report);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", name, error.what()));
  }
  return report;
}

double magnitude_of(const Json& value) { return value.is_null() ? kInfinity : value.get<double>(); }

bool is_same_kernel(const Json& a, const Json& b) {
  const auto keys = {"target", "kernel", "op", "dtype", "side"};
  return std::all_of(keys.begin(), keys.end(),
                     [&](const char* key) { return a.value(key, "") == b.value(key, ""); });
}

std::string SavedReport::target_of(const Json& item) const {
  const bool second = item.value("side", "") == "second" && json.contains("second_target");
  return item.value("target", json[second ? "second_target" : "target"].value("name", ""));
}

std::string SavedReport::place_of(const Json& item) const {
  const std::string target = printable(target_of(item)), suffix = ":" + line_at(item, "kernel");
  return item["kernel"] == item["op"] || target.ends_with(suffix) ? target : target + suffix;
}

std::string SavedReport::title_of(const Json& item) const {
  return fmt::format("{} {} in {}", line_at(item, "op"), line_at(item, "dtype"), place_of(item));
}

std::string SavedReport::headline(const Json& finding) const {
  return fmt::format("{}[{}] {}", line_at(finding, "severity"), line_at(finding, "check"),
                     title_of(finding));
}

std::string SavedReport::worst_of(const Json& finding) const {
  if (finding.contains("worst"))
    return instance_text(
        {line_at(finding["worst"], "input"), line_at(finding["worst"], "message")});
  const Verdict verdict{.message = line_at(finding, "message")};
  const std::optional<SavedCase> saved = case_of(finding);
  return saved ? instance_text(instance_of(find_op(saved->last().op), saved->last(), verdict))
               : verdict.message;
}

bool SavedReport::fails(const Json& finding) const {
  return finding["severity"] == "error" ||
         finding.value("fail_on", json.value("fail_on", "")) == "warning";
}

Path SavedReport::case_path(const Json& finding) const {
  return path.parent_path() / finding["case"].get<std::string>();
}

std::optional<SavedCase> SavedReport::case_of(const Json& finding) const {
  if (std::error_code ignored; !std::filesystem::is_regular_file(case_path(finding), ignored))
    return std::nullopt;
  return read_case(case_path(finding));
}

std::string SavedReport::text_of(const Json& finding) const {
  std::string text = headline(finding) + "\n";
  if (const std::optional<SavedCase> saved = case_of(finding))
    text += calls_text(find_op(saved->last().op), saved->calls);
  text += fmt::format("  {}\n", line_at(finding, "message"));
  for (const std::string& line : finding.value("detail", std::vector<std::string>()))
    text += fmt::format("    | {}\n", printable(line));
  if (finding.contains("worst") && finding["worst"]["message"] != finding["message"]) {
    text += fmt::format("  worst: {}\n", worst_of(finding));
  }
  if (finding.contains("why")) text += fmt::format("  why: {}\n", line_at(finding, "why"));
  for (const std::string& line : finding.value("boundary", std::vector<std::string>()))
    text += fmt::format("  {}\n", printable(line));
  if (finding.contains("passes_with") && !finding.contains("boundary"))
    text += fmt::format("  passes with {}\n", line_at(finding, "passes_with"));
  const std::string replay = replay_command(
      case_path(finding), finding.value("replay_options", std::vector<std::string>()));
  return text + fmt::format("  replay: {}\n", printable(replay));
}

std::string SavedReport::summary() const {
  const Json& totals = json["summary"];
  const uint64_t known = totals["known"];
  return fmt::format(
      "{}, {}{} in {} on {}; judged {:.0f}% of {}", counted(totals["errors"], "error"),
      counted(totals["warnings"], "warning"), known == 0 ? "" : fmt::format(", {} known", known),
      counted(totals["cases"], "case"), counted(json["ops"].size(), "kernel"),
      std::floor(100 * totals.value("judged_share", 0.0)), counted(totals["elements"], "element"));
}

std::string_view SavedReport::outcome() const {
  const Json& status = json["verdict"]["status"];
  if (status == "clean") return "Passed";
  return status == "findings" ? "Failed" : "Not proven";
}

std::vector<std::string> SavedReport::caveats() const {
  std::vector<std::string> lines;
  for (const Json& problem : json["problems"])
    lines.push_back(printable(string_of(problem, "a problem")));
  if (json["summary"].value("interrupted", false)) lines.emplace_back(kInterrupted);
  const Json& lacks = json["verdict"]["lacks"];
  for (size_t i = 0; i < std::min(lacks.size(), kMostLacksShown); ++i) lines.push_back(lacks[i]);
  if (lacks.size() > kMostLacksShown)
    lines.push_back(fmt::format("{} that the report lists",
                                counted(lacks.size() - kMostLacksShown, "more such kernel")));
  if (json["verdict"].contains("advice")) lines.push_back(json["verdict"]["advice"]);
  return lines;
}

}  // namespace kerf
