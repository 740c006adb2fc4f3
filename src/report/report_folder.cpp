#include "report/report_folder.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "numeric/error.h"
#include "numeric/number_text.h"
#include "ops/fused/definition.h"
#include "report/cpu_features.h"
#include "report/finding_text.h"
#include "report/sweep_report.h"
#include "signature/structure.h"
#include "store/json_text.h"

namespace kerf {
namespace {

std::string relative_case_path(const Finding& finding) {
  return "cases/" + finding.file_stem() + ".json";
}

// What kerf has written has all these keys. An empty file holds nothing to lose.
void check_is_kerfs(const Path& path, std::initializer_list<const char*> keys) {
  if (!std::filesystem::is_regular_file(path) || std::filesystem::is_empty(path)) return;
  const Json file = Json::parse(read_file(path), nullptr, false, true);
  if (std::all_of(keys.begin(), keys.end(), [&](const char* key) { return file.contains(key); }))
    return;
  throw Error(
      fmt::format("kerf did not write {}, and will not replace it; give --out another folder",
                  printable(path.string())));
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
          {"engines", std::move(engines)}};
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

Json finding_json(const Kernel& kernel, const Finding& finding, double timeout) {
  Json json{{"id", finding.id}};
  json.update(names_json(kernel));
  json.update({{"check", name_of(finding.verdict.check)},
               {"severity", name_of(finding.verdict.severity)},
               {"message", finding.verdict.message},
               {"why", finding.verdict.why},
               {"input_class", finding.input.text()},
               {"input_elements", input_elements(*kernel.op, finding.calls.back())},
               {"case", relative_case_path(finding)},
               {"replay_options", replay_options(kernel, finding.verdict, timeout)}});
  json["symptom"] = finding.verdict.symptom;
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

}  // namespace

void check_report_is_kerfs(const Path& folder) {
  check_is_kerfs(folder / "report.json", {"format", "findings", "summary"});
}

ReportFolder::ReportFolder(Path folder, double timeout, Severity fail_on)
    : folder_(std::move(folder)), timeout_(timeout), fail_on_(fail_on) {
  prepare_folder(folder_, "--out");
  check_report_is_kerfs(folder_);
  prepare_folder(folder_ / "cases", "--out");
}

Path ReportFolder::case_path(const Finding& finding) const {
  return folder_ / relative_case_path(finding);
}

void ReportFolder::save_case(const RunResult& result, const Finding& finding) const {
  check_is_kerfs(case_path(finding), {"format", "finding", "inputs"});
  write_file(case_path(finding), case_text(saved_case(result.kernels[finding.kernel], finding)));
}

void ReportFolder::save_report(const RunResult& result) const {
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
              {"fail_on", name_of(fail_on_)},
              {"summary", std::move(summary)},
              {"problems", result.problems},
              {"ops", Json::array()},
              {"findings", Json::array()},
              {"known", Json::array()},
              {"stale", Json::array()},
              {"matched_entries", result.matched_entries}};
  if (!result.notes.empty()) report["notes"] = result.notes;
  if (result.stopped_early) report["summary"]["stopped_early"] = true;
  if (result.shard.count > 1)
    report["shards"] = {{"count", result.shard.count}, {"numbers", {result.shard.number}}};
  if (!result.corpus.empty()) report["corpus"] = std::filesystem::proximate(result.corpus, folder_);
  if (result.second_target) report["second_target"] = target_json(*result.second_target);
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    Json& entry = report["ops"].emplace_back(names_json(result.kernels[i]));
    entry.update(tally_json(result.tallies[i]));
    entry["settings"] = result.kernels[i].settings;
    add_timings(entry, result.tallies[i]);
    if (!result.sweeps.empty()) entry["sweep"] = sweep_json(result.kernels[i], result.sweeps[i]);
  }
  for (const Finding& finding : findings) {
    report["findings"].push_back(finding_json(result.kernels[finding.kernel], finding, timeout_));
  }
  for (const Finding& finding : known) {
    Json& json = report["known"].emplace_back(
        finding_json(result.kernels[finding.kernel], finding, timeout_));
    json.update(entry_json(result.known[finding.known - 1]));
  }
  for (const uint32_t number : result.stale_entries) {
    const KnownEntry& entry = result.known[number - 1];
    report["stale"].emplace_back(entry_json(entry))["title"] = entry.title();
  }
  write_file(report_path(), json_text(report));
}

}  // namespace kerf
