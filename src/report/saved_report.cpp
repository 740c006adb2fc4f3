#include "report/saved_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "numeric/error.h"
#include "report/finding_text.h"
#include "report/report_folder.h"
#include "report/summary_text.h"

namespace kerf {
namespace {

void require(const Json& object, std::initializer_list<const char*> keys,
             bool (Json::*is_right)() const noexcept) {
  for (const char* key : keys) {
    if (object.is_object() && object.contains(key) && (object[key].*is_right)()) continue;
    throw Error(fmt::format(
        R"(it is no whole report: "{}" is missing or malformed; give a report.json of kerf's)",
        key));
  }
}

void check_finding(const Json& finding) {
  require(finding, {"id", "kernel", "op", "dtype", "check", "severity", "message", "case"},
          &Json::is_string);
  require(finding, {"input_elements"}, &Json::is_number);
  const Path path = finding["case"].get<std::string>();
  if (path.parent_path() != "cases" || path.extension() != ".json") {
    throw Error(fmt::format("the case {} is not in the folder cases; move it there",
                            printable(path.string())));
  }
}

void check_report(Json& report) {
  check_format(report, kReportFormat);
  require(report, {"target", "summary"}, &Json::is_object);
  require(report["target"], {"name", "version"}, &Json::is_string);
  require(report["summary"], {"cases", "elements", "errors", "warnings", "known", "cpu_seconds"},
          &Json::is_number);
  for (const char* key : {"problems", "known", "stale", "matched_entries"})
    report.emplace(key, Json::array());
  require(report, {"ops", "findings", "problems", "known", "stale", "matched_entries"},
          &Json::is_array);
  for (const Json& entry : report["ops"]) {
    require(entry, {"kernel", "op", "dtype"}, &Json::is_string);
    require(entry, {"cases", "judged_share", "worst_ratio"}, &Json::is_number);
  }
  for (const char* list : {"findings", "known"}) {
    for (const Json& finding : report[list]) check_finding(finding);
  }
}

std::string line_at(const Json& object, const char* key) {
  return printable(object.value(key, ""));
}

}  // namespace

SavedReport read_report(const Path& path) {
  SavedReport report{std::filesystem::is_directory(path) ? path / "report.json" : path};
  const std::string text = read_file(report.path);
  try {
    report.json = parse_json(text);
    check_report(report.json);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", printable(report.path.string()), error.what()));
  }
  return report;
}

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

std::string SavedReport::headline(const Json& finding) const {
  return fmt::format("{}[{}] {} {} in {}", line_at(finding, "severity"), line_at(finding, "check"),
                     line_at(finding, "op"), line_at(finding, "dtype"), place_of(finding));
}

bool SavedReport::fails(const Json& finding) const {
  return finding["severity"] == "error" ||
         finding.value("fail_on", json.value("fail_on", "")) == "warning";
}

Path SavedReport::case_path(const Json& finding) const {
  return path.parent_path() / finding["case"].get<std::string>();
}

std::optional<SavedCase> SavedReport::case_of(const Json& finding) const {
  if (!std::filesystem::exists(case_path(finding))) return std::nullopt;
  return read_case(case_path(finding));
}

std::string SavedReport::text_of(const Json& finding) const {
  std::string text = headline(finding) + "\n";
  if (const std::optional<SavedCase> saved = case_of(finding))
    text += calls_text(find_op(saved->last().op), saved->calls);
  text += fmt::format("  {}\n", line_at(finding, "message"));
  for (const std::string& line : finding.value("detail", std::vector<std::string>()))
    text += fmt::format("    | {}\n", printable(line));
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

std::vector<std::string> SavedReport::caveats() const {
  std::vector<std::string> lines;
  for (const Json& problem : json["problems"])
    lines.push_back(printable(string_of(problem, "a problem")));
  if (json["summary"].value("interrupted", false)) lines.emplace_back("the run was interrupted");
  if (json["summary"]["elements"] == 0 && json["findings"].empty() && json["known"].empty()) {
    lines.emplace_back("no result was judged");
  }
  return lines;
}

}  // namespace kerf
