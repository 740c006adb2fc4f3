#include "report/report_folder.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "frontend/definition.h"
#include "numeric/error.h"
#include "numeric/number_text.h"
#include "report/cpu_features.h"
#include "report/finding_text.h"
#include "report/standing.h"
#include "report/sweep_report.h"
#include "signature/structure.h"
#include "store/json_text.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

constexpr const char* kNotStarted = "the run did not start";
constexpr const char* kEarlierReport = "report.json.earlier";

std::string slot_of(const Finding& finding) {
  return to_wire(finding.kernel, finding.id, finding.known);
}
std::string calls_of(const Finding& finding) { return to_wire(finding.calls, finding.flaky); }

bool is_report(std::string_view contents) {
  const Json file = Json::parse(contents, nullptr, false, true);
  return file.contains("format") && file.contains("findings") && file.contains("summary");
}

Json names_json(const Kernel& kernel) {
  Json json{
      {"kernel", kernel.info.name}, {"op", kernel.op->name}, {"dtype", name_of(kernel.dtype())}};
  if (!kernel.op->definition.empty()) {
    json["define"] = kernel.op->definition;
    json["bound"] = is_estimated(*kernel.op) ? "estimated" : "derived";
  }
  if (kernel.peer) json["side"] = name_of(kernel.side);
  return json;
}

Json target_json(const TargetInfo& target) {
  Json json{
      {"name", target.spec.name}, {"version", target.version}, {"unsupported", Json::array()}};
  for (const KernelInfo& lacking : target.unsupported) {
    json["unsupported"].push_back({{"op", lacking.op}, {"dtype", name_of(lacking.dtype)}});
  }
  return json;
}

Json share_json(const Tally::Share& share) {
  return {{"cases", share.cases}, {"judged", share.judged}};
}

Json tally_json(const Tally& tally) {
  Json engines;
  for (size_t i = 0; i < kEngineNames.size(); ++i)
    engines[std::string(kEngineNames[i])] = tally.by_engine[i];
  Json by_class = Json::object(), compared_by_class = Json::object();
  for (size_t i = 0; i < kNumInputClasses; ++i) {
    if (tally.compared_by_class[i] == 0) continue;
    const std::string name = InputClass{static_cast<ValueClasses>((1U << i) / 2)}.text();
    compared_by_class[name] = tally.compared_by_class[i];
    by_class[name] =
        tally.judged_shares_by_class[i] / static_cast<double>(tally.compared_by_class[i]);
  }
  return {{"cases", tally.cases},
          {"elements", tally.elements},
          {"judged_share", tally.judged_share()},
          {"judged_share_by_class", std::move(by_class)},
          {"worst_ratio", tally.worst_ratio},
          {"compared", tally.compared},
          {"compared_by_class", std::move(compared_by_class)},
          {"cases_by_ratio", tally.by_ratio},
          {"failed", tally.failed},
          {"refused", tally.refused},
          {"unsupported", tally.unsupported},
          {"skipped", tally.skipped},
          {"nonempty", share_json(tally.nonempty)},
          {"ordinary", share_json(tally.ordinary)},
          {"gradient_cases", tally.gradient_cases},
          {"gradients_declined", tally.gradients_declined},
          {"engines", std::move(engines)}};
}

void add_coverage(Json& entry, const RunResult& result, size_t position) {
  const Kernel& kernel = result.kernels[position];
  const Tally& tally = result.tallies[position];
  entry["largest"] = Json::object();
  for (size_t dim = 0; dim < std::min(kernel.op->dims.size(), kMostDims); ++dim) {
    if (kernel.op->dims[dim].is_length())
      entry["largest"][kernel.op->dims[dim].name] = tally.largest[dim];
  }
  entry["most_elements"] = tally.most_elements;
  if (tally.slopes.cases > 0) entry["gradients"]["all"] = share_json(tally.slopes);
  for (size_t i = 0; i < kernel.op->inputs.size(); ++i) {
    if (tally.slopes_by_input[i].cases > 0)
      entry["gradients"]["d" + kernel.op->inputs[i].name] = share_json(tally.slopes_by_input[i]);
  }
  if (kernel.op->has_gradient(kernel.dtype())) entry["has_backward"] = kernel.has_gradient();
  if (position < result.held_fixed.size()) entry["held_fixed"] = result.held_fixed[position];
  if (position < result.optional.size() && result.optional[position]) entry["optional"] = true;
  if (result.seconds == 0) return;
  // A kernel whose turn never came has no count of its own.
  const FirstPass& pass = tally.first_pass;
  entry["first_pass"] = {{"cases", std::max<uint64_t>(pass.cases, tally.cases == 0 ? 1 : 0)},
                         {"done", pass.done},
                         {"seconds", std::round(pass.seconds * 1e4) / 1e4}};
}

void add_timings(Json& entry, const Tally& tally) {
  const auto rounded = [](double seconds) { return std::round(seconds * 1e6) / 1e6; };
  if (tally.first_failure.cases == 0) return;
  entry["first_failure"] = {{"case", tally.first_failure.cases},
                            {"cpu_seconds", rounded(tally.first_failure.cpu_seconds)}};
  entry["shrink_seconds"] = rounded(tally.shrink_seconds);
}

Json evidence_json(const Evidence& evidence) {
  Json json{{"tensor", evidence.tensor},
            {"shape", std::vector<int64_t>(evidence.shape.begin(), evidence.shape.end())},
            {"first", evidence.first},
            {"wrong", Json::array()}};
  for (int64_t i = evidence.first; const Evidence::Element& element : evidence.elements) {
    if (element.wrong) json["wrong"].push_back(i);
    json["got"].push_back(element.got);
    json["expected"].push_back(element.expected);
    json["ratios"].push_back(parse_real(rounded_text(element.ratio, 3)).value_or(element.ratio));
    ++i;
  }
  return json;
}

Json entry_json(const KnownEntry& entry) {
  Json json{{"entry", entry.number}, {"reason", entry.reason}, {"link", entry.link}};
  if (!entry.when.empty()) json["when"] = entry.when;
  return json;
}

Json finding_json(const Kernel& kernel, const Finding& finding, const Path& case_path,
                  double timeout) {
  Json json{{"id", finding.id}};
  json.update(names_json(kernel));
  json.update({{"check", name_of(finding.verdict.check)},
               {"severity", name_of(finding.verdict.severity)},
               {"message", finding.verdict.message},
               {"why", finding.verdict.explanation()},
               {"input_class", finding.input.text()},
               {"input_elements", input_elements(*kernel.op, finding.calls.back())},
               {"case", "cases" / case_path.filename()},
               {"replay_options", replay_options(kernel, finding.verdict, timeout)}});
  json["symptom"] = finding.verdict.symptom;
  json["fails"] = failing_json(finding);
  json["worst"] = {{"input", finding.worst.input},
                   {"message", finding.worst.message},
                   {"wrongness", finding.worst.wrongness}};
  if (!finding.scope.when.empty()) json["scope"]["when"] = finding.scope.when;
  for (const Case& c : finding.scope.passes)
    json["scope"]["passes"].push_back(example_json({.calls = {c}}));
  for (const PlainPass& pass : finding.scope.plain_passes)
    json["scope"]["plain_passes"].push_back(plain_pass_json(pass));
  for (const Check check : finding.verdict.also_named) json["also_named"].push_back(name_of(check));
  if (!finding.verdict.evidence.elements.empty())
    json["result"] = evidence_json(finding.verdict.evidence);
  if (!finding.boundary.lines.empty()) {
    json["passes_with"] = finding.boundary.passes_with;
    json["boundary"] = finding.boundary.lines;
  }
  if (finding.flaky.is_flaky()) json["flaky"] = flakiness_json(finding.flaky);
  if (!finding.verdict.detail.empty()) json["detail"] = finding.verdict.detail;
  if (const Blame blame = finding.verdict.blame; blame == Blame::this_side) {
    json["blames"] = name_of(kernel.side);
  } else if (blame != Blame::none) {
    json["blames"] = blame == Blame::both ? "both" : "neither";
  }
  return json;
}

SavedReport build_report(const RunResult& result, const Path& folder, Severity fail_on,
                         const std::function<Json(const Finding&)>& json_of) {
  const std::vector<Finding> findings = new_findings(result.findings),
                             known = known_findings(result.findings);
  const size_t errors = count_severity(findings, Severity::error);
  Json summary = tally_json(result.total());
  summary.update({{"errors", errors},
                  {"warnings", findings.size() - errors},
                  {"known", known.size()},
                  {"interrupted", result.interrupted},
                  {"cpu_seconds", std::round(result.cpu_seconds * 1000) / 1000}});
  Json report{{"format", kReportFormat},
              {"kerf", KERF_VERSION},
              {"target", target_json(result.target)},
              {"cpu_features", cpu_features()},
              {"seed", result.seed},
              {"fail_on", name_of(fail_on)},
              {"summary", std::move(summary)},
              {"problems", result.problems},
              {"ops", Json::array()},
              {"findings", Json::array()},
              {"known", Json::array()},
              {"stale", Json::array()},
              {"matched_entries", result.matched_entries}};
  if (result.seconds > 0) report["summary"]["seconds"] = std::round(result.seconds * 1000) / 1000;
  if (!result.notes.empty()) report["notes"] = result.notes;
  if (result.stopped_early) report["summary"]["stopped_early"] = true;
  if (result.shard.count > 1)
    report["shards"] = {{"count", result.shard.count}, {"numbers", {result.shard.number}}};
  if (!result.corpus.empty()) report["corpus"] = std::filesystem::proximate(result.corpus, folder);
  if (result.second_target) report["second_target"] = target_json(*result.second_target);
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    Json& entry = report["ops"].emplace_back(names_json(result.kernels[i]));
    entry.update(tally_json(result.tallies[i]));
    entry["settings"] = result.kernels[i].settings;
    add_coverage(entry, result, i);
    add_timings(entry, result.tallies[i]);
    if (!result.sweeps.empty()) entry["sweep"] = sweep_json(result.kernels[i], result.sweeps[i]);
  }
  for (const Finding& finding : findings) report["findings"].push_back(json_of(finding));
  for (const Finding& finding : known)
    report["known"]
        .emplace_back(json_of(finding))
        .update(entry_json(result.known[finding.known - 1]));
  for (const uint32_t number : result.stale_entries) {
    const KnownEntry& entry = result.known[number - 1];
    report["stale"].emplace_back(entry_json(entry))["title"] = entry.title();
  }
  SavedReport saved{folder / "report.json", std::move(report)};
  add_verdict(saved);
  return saved;
}

}  // namespace

void check_report_is_kerfs(const Path& folder) {
  check_replaceable(folder / "report.json", is_report, "give --out another folder");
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
  if (!is_report(earlier)) return;
  if (earlier.find(kNotStarted) == std::string::npos) {
    check_replaceable(folder / kEarlierReport, is_report, "give --out another folder");
    write_file(folder / kEarlierReport, earlier);
  }
  Json report = unfinished_report(target, kNotStarted, folder).json;
  report["summary"]["interrupted"] = true;
  write_file(path, json_text(report));
}

void forget_earlier_report(const Path& folder) {
  std::error_code ignored;
  const Path path = folder / kEarlierReport;
  if (std::filesystem::is_regular_file(path, ignored) && is_report(read_file(path)))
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
    return finding_json(result.kernels[finding.kernel], finding, case_path(finding), timeout_);
  });
}

void ReportFolder::save_report(const SavedReport& report) const {
  write_file(report.path, json_text(report.json));
  forget_earlier_report(folder_);
}

}  // namespace kerf
