#include "report/report_folder.h"

#include <algorithm>

#include "report/report_json.h"
#include "report/run_report.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

constexpr const char* kNotStarted = "the run did not start";
constexpr const char* kEarlierReport = "report.json.earlier";

std::string slot_of(const Finding& finding) {
  return to_wire(finding.kernel, finding.id, finding.known);
}
std::string calls_of(const Finding& finding) { return to_wire(finding.calls, finding.flaky); }

}  // namespace

void check_report_is_kerfs(const Path& folder) {
  check_replaceable(folder / "report.json", reported::is_report, "give --out another folder");
}

SavedReport unfinished_report(const std::string& target, const std::string& problem,
                              const Path& folder) {
  return build_report({.target = {.spec = {target}}, .problems = {problem}}, folder,
                      Severity::error, {});
}

void withdraw_report(const Path& folder, const std::string& target) {
  const Path path = folder / "report.json";
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return;
  const std::string earlier = read_file(path);
  if (!reported::is_report(earlier)) return;
  if (earlier.find(kNotStarted) == std::string::npos) {
    check_replaceable(folder / kEarlierReport, reported::is_report, "give --out another folder");
    write_file(folder / kEarlierReport, earlier);
  }
  SavedReport report = unfinished_report(target, kNotStarted, folder);
  report.summary.interrupted = true;
  write_file(path, report_text(report));
}

void forget_earlier_report(const Path& folder) {
  std::error_code ignored;
  const Path path = folder / kEarlierReport;
  if (std::filesystem::is_regular_file(path, ignored) && reported::is_report(read_file(path)))
    std::filesystem::remove(path, ignored);
}

SavedReport report_of(const RunResult& result) {
  return build_report(result, "", Severity::error, {});
}

ReportFolder::ReportFolder(Path folder, double timeout, Severity fail_on)
    : folder_(std::move(folder)), timeout_(timeout), fail_on_(fail_on) {
  prepare_folder(folder_, "--out");
  check_report_is_kerfs(folder_);
  prepare_folder(folder_ / "cases", "--out");
  for (const auto& entry : std::filesystem::directory_iterator(folder_ / "cases"))
    kept_.insert(entry.path());
}

Path ReportFolder::case_path(const Finding& finding) const {
  const auto saved = cases_.find(slot_of(finding));
  return saved == cases_.end() ? folder_ / "cases" / (finding.id + ".json") : saved->second.path;
}

bool ReportFolder::has_saved(const Finding& finding) const {
  const auto saved = cases_.find(slot_of(finding));
  return saved != cases_.end() && saved->second.calls == calls_of(finding);
}

void ReportFolder::save_case(const RunResult& result, const Finding& finding) {
  if (has_saved(finding)) return;
  const std::string text = case_text(saved_case(result.kernels[finding.kernel], finding));
  Path path = case_path(finding);
  if (cases_.contains(slot_of(finding)) && !kept_.contains(path)) {
    write_file(path, text);
  } else {
    path = add_file(folder_ / "cases" / (finding.id + ".json"), text);
    if (std::ranges::any_of(cases_, [&](const auto& other) { return other.second.path == path; }))
      kept_.insert(path);
  }
  cases_[slot_of(finding)] = {path, calls_of(finding)};
}

SavedReport ReportFolder::report_of(const RunResult& result) const {
  return build_report(result, folder_, fail_on_, [&](const Finding& finding) {
    return reported_finding(result.kernels[finding.kernel], finding, case_path(finding), timeout_);
  });
}

void ReportFolder::save_report(const SavedReport& report) const {
  write_file(report.path, report_text(report));
  forget_earlier_report(folder_);
}

}  // namespace kerf
