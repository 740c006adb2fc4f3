#include "report/summary_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "generate/assembly.h"
#include "numeric/error.h"
#include "report/finding_text.h"
#include "triage/causes.h"

namespace kerf {
namespace {

constexpr size_t kMostNamed = 4;
// A kernel that is judged less than this is pointed out.
constexpr double kBlindShare = 0.75;

std::string percent(double share) { return fmt::format("{:.0f}%", std::floor(share * 100)); }

std::string gaps_text(const RunResult& result) {
  std::vector<std::string> lacking, blind;
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    const Tally& tally = result.tallies[i];
    const std::string name =
        fmt::format("{} {}", result.kernels[i].info.name, name_of(result.kernels[i].dtype()));
    if (tally.cases > 0 && tally.unsupported == tally.cases && result.optional[i])
      lacking.push_back(name);
    if (tally.compared > 0 && tally.judged_share() < kBlindShare) {
      blind.push_back(fmt::format("{} ({})", name, percent(tally.judged_share())));
    }
  }
  std::string text;
  if (!blind.empty()) text += fmt::format("least judged: {}\n", some_of(blind));
  if (std::any_of(result.kernels.begin(), result.kernels.end(),
                  [](const Kernel& kernel) { return kernel.op->samples; })) {
    text +=
        "samples are tested for their range, shape and independence; a bias under 1% may pass\n";
  }
  if (std::any_of(result.kernels.begin(), result.kernels.end(), [](const Kernel& kernel) {
        return kernel.info.valid_inputs_only && !index_operands(*kernel.op).empty();
      })) {
    text += "a kernel that cannot refuse is sent no stray index and no integer division by 0\n";
  }
  for (const KernelInfo& kernel : result.target.unsupported)
    lacking.push_back(fmt::format("{} {}", kernel.op, name_of(kernel.dtype)));
  if (!lacking.empty()) text += fmt::format("not in this release: {}\n", some_of(lacking));
  const Tally total = result.total();
  if (total.unsupported > 0)
    text += fmt::format("unsupported: {}\n", counted(total.unsupported, "case"));
  if (total.skipped > 0) {
    text += fmt::format("skipped: {} like those that crashed or hung\n",
                        counted(total.skipped, "case"));
  }
  return text;
}

}  // namespace

std::string some_of(std::vector<std::string> names) {
  const size_t more = names.size() - std::min(names.size(), kMostNamed);
  names.resize(names.size() - more);
  if (more > 0) names.push_back(fmt::format("and {} more", more));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string grouped(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
  return digits;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string findings_count_text(const RunResult& result) {
  const std::vector<Finding> findings = new_findings(result.findings);
  const size_t known = known_findings(result.findings).size();
  const size_t errors = count_severity(findings, Severity::error);
  return fmt::format("{}, {}{}", counted(errors, "error"),
                     counted(findings.size() - errors, "warning"),
                     known == 0 ? "" : fmt::format(", {} known", known));
}

std::string known_text(const RunResult& result) {
  const auto reason = [&](uint32_t number) {
    const KnownEntry& entry = result.known[number - 1];
    return (entry.reason.empty() ? "" : ": " + printable(entry.reason)) +
           (entry.link.empty() ? "" : " " + printable(entry.link));
  };
  std::string text;
  std::map<uint32_t, std::vector<Finding>> by_entry;
  for (const Finding& finding : known_findings(result.findings))
    by_entry[finding.known].push_back(finding);
  for (const auto& [number, listed] : by_entry) {
    text += fmt::format(
        "known: {}{}{}\n", headline(result.kernels[listed[0].kernel], listed[0].verdict),
        listed.size() > 1 ? fmt::format(", and {} more", listed.size() - 1) : "", reason(number));
  }
  for (const uint32_t number : result.stale_entries) {
    text += fmt::format("stale: {} no longer fails{}{}\n", result.known[number - 1].title(),
                        result.shard.count > 1 ? " in this shard" : " here", reason(number));
  }
  return text;
}

std::string summary_text(const RunResult& result) {
  const Tally total = result.total();
  if (!result.sweeps.empty()) {
    return fmt::format("{}{} on {}; judged {} of {}\n", gaps_text(result),
                       findings_count_text(result), counted(result.kernels.size(), "kernel"),
                       percent(total.judged_share()), counted(total.elements, "input"));
  }
  return fmt::format("{}{} in {} on {}; judged {} of {}\n", gaps_text(result),
                     findings_count_text(result), counted(total.cases, "case"),
                     counted(result.kernels.size(), "kernel"), percent(total.judged_share()),
                     counted(total.elements, "element"));
}

}  // namespace kerf
