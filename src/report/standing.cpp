#include "report/standing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "numeric/error.h"
#include "report/summary_text.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

constexpr double kLeastJudged = 0.2;
// A few cases may all be hard ones.
constexpr double kEnoughOrdinaryCases = 10, kEnoughWithNoneRight = 3;
// The budget that is suggested leaves room for a busier machine.
constexpr double kMargin = 1.5;

// Of the entries for one kernel, which has several if saved cases pin other conventions.
struct Counts {
  double cases = 0, unsupported = 0, skipped = 0, failed = 0;
  double nonempty = 0, judged = 0, ordinary = 0, ordinary_judged = 0;
  double gradient_cases = 0, gradients_declined = 0;
  std::map<std::string, std::pair<double, double>> gradients;  // cases, and those judged
  reported::FirstPass pass;
  bool is_optional = true, is_formula = false, is_diff = false, has_failed = false,
       has_known = false;

  void add(const reported::Kernel& entry) {
    const auto real = [](uint64_t count) { return static_cast<double>(count); };
    cases += real(entry.cases);
    unsupported += real(entry.unsupported);
    skipped += real(entry.skipped);
    failed += real(entry.failed);
    nonempty += real(entry.nonempty.cases);
    judged += entry.nonempty.judged;
    ordinary += real(entry.ordinary.cases);
    ordinary_judged += entry.ordinary.judged;
    gradient_cases += real(entry.gradient_cases);
    gradients_declined += real(entry.gradients_declined);
    for (const auto& [name, share] : entry.gradients) {
      gradients[name].first += real(share.cases);
      gradients[name].second += share.judged;
    }
    if (entry.first_pass) pass.add(*entry.first_pass);
    is_optional &= entry.optional;
    is_formula |= !entry.define.empty();
    is_diff |= !entry.side.empty();
  }

  bool is_blind_forward() const {
    return judged < kLeastJudged * nonempty ||
           (ordinary >= kEnoughOrdinaryCases && ordinary_judged < kLeastJudged * ordinary);
  }

  std::string gradients_shortfall() const {
    // A kernel that never gives a gradient has no backward pass, which the summary says.
    const double asked = gradient_cases + gradients_declined;
    if (gradient_cases > 0 && asked >= kEnoughOrdinaryCases &&
        gradient_cases < kLeastJudged * asked) {
      return fmt::format(
          "only {:.0f}% of the cases that asked for gradients got any; mend the backward pass, or "
          "keep to the cases that it takes with --require or --attr",
          std::floor(100 * gradient_cases / asked));
    }
    for (const auto& [name, counts] : gradients) {
      const auto [all, right] = counts;
      const bool is_enough = all >= (right == 0 ? kEnoughWithNoneRight : kEnoughOrdinaryCases);
      if (!is_enough || right >= kLeastJudged * all) continue;
      return fmt::format(
          "only {:.0f}% of {} were judged, since the rest have a blind bound or no right digit; "
          "see the warnings, lower --max-elements, or test its stages apart",
          std::floor(100 * right / all),
          name == "all" ? "its gradients" : "the gradients " + printable(name));
    }
    return "";
  }

  const char* standing() const {
    if (has_failed) return "failed";
    if (is_optional && cases > 0 && unsupported == cases && pass.done == pass.cases)
      return "lacking";
    if (pass.done < pass.cases) return "thin";
    if (judged == 0) return "unjudged";
    return is_blind_forward() || !gradients_shortfall().empty() ? "blind" : "checked";
  }

  std::string cause() const {
    if (nonempty == 0)
      return "it got no case with any element; give it a larger budget, and check --attr and "
             "--require";
    if (2 * unsupported >= nonempty - judged)
      return "it does not support the cases; keep to those that it does with --require or --attr";
    if (has_known && 2 * (failed + skipped) >= nonempty - judged)
      return "known findings cover the cases; mend them, or keep clear of them with --require or "
             "--attr";
    if (is_diff)
      return "both sides are wrong in the same way, or the bound is blind; `kerf fuzz` tells which";
    if (is_formula)
      return "the bound is blind; lower --max-elements, or test the formula's stages apart";
    return "the cases were refused or had no sharp bound; give it a larger budget, and check "
           "--attr and --set";
  }

  std::string shortfall() const {
    const std::string_view name = standing();
    if (name == "thin") {
      return cases == 0 ? "--time ended before its first case"
                        : fmt::format("--time ended after {} of the {} of its first pass",
                                      pass.done, counted(pass.cases, "case"));
    }
    if (name == "unjudged") return "no result was judged, since " + cause();
    if (name != "blind") return "";
    if (!is_blind_forward()) return gradients_shortfall();
    const bool in_all = judged < kLeastJudged * nonempty;
    return fmt::format("only {:.0f}% of its {}cases were judged, since {}",
                       std::floor(100 * (in_all ? judged / nonempty : ordinary_judged / ordinary)),
                       in_all ? "" : "ordinary ", cause());
  }
};

std::string key_of(const reported::KernelName& name) {
  return std::apply([](const auto&... parts) { return to_wire(parts...); }, name.key());
}

std::map<std::string, Counts> counts_by_kernel(const SavedReport& report) {
  std::map<std::string, Counts> counts;
  for (const reported::Kernel& entry : report.ops) counts[key_of(entry)].add(entry);
  for (const reported::Finding& finding : report.findings)
    counts[key_of(finding)].has_failed |= report.fails(finding);
  for (const reported::Finding& finding : report.known) counts[key_of(finding)].has_known = true;
  return counts;
}

// A kernel that never started is taken to cost as much as the others.
double seconds_for_first_passes(const std::map<std::string, Counts>& kernels) {
  double seconds = 0, measured = 0;
  for (const auto& [key, counts] : kernels) {
    if (counts.pass.done == 0) continue;
    seconds += counts.pass.seconds * static_cast<double>(counts.pass.cases) /
               static_cast<double>(counts.pass.done);
    ++measured;
  }
  return measured == 0 ? 0 : seconds * static_cast<double>(kernels.size()) / measured;
}

std::string budget_advice(const SavedReport& report, const std::map<std::string, Counts>& kernels) {
  const double used = report.summary.seconds;
  const double shards =
      report.shards ? std::max<double>(1, static_cast<double>(report.shards->numbers.size())) : 1;
  const double needed = kMargin * std::max(used, seconds_for_first_passes(kernels) / shards);
  return fmt::format("give about --time {:.0f}s, or leave it out to wait for the first pass",
                     std::ceil(std::max(needed, 1.0)));
}

}  // namespace

void add_missing_counts(SavedReport& report) {
  for (reported::Kernel& entry : report.ops) {
    if (!entry.other.lacks("nonempty")) continue;
    std::erase(entry.other.absent, "nonempty");
    const uint64_t compared = entry.other.lacks("compared") ? entry.cases : entry.compared;
    const uint64_t refused = compared == 0 ? entry.refused : 0;
    entry.nonempty = {
        compared + refused + entry.unsupported + entry.skipped,
        entry.judged_share * static_cast<double>(compared) + static_cast<double>(refused)};
    entry.optional = true;
  }
}

void add_verdict(SavedReport& report) {
  const std::map<std::string, Counts> kernels = counts_by_kernel(report);
  reported::Verdict& verdict = report.verdict = {"clean"};
  bool is_thin = false, has_any = false;
  std::set<std::string> seen;
  for (reported::Kernel& entry : report.ops) {
    const Counts& counts = kernels.at(key_of(entry));
    entry.standing = counts.standing();
    entry.lacks = counts.shortfall();
    is_thin |= entry.standing == "thin";
    has_any |= entry.standing != "lacking";
    if (!entry.lacks.empty() && seen.insert(key_of(entry)).second)
      verdict.lacks.push_back(report.title_of(entry) + ": " + entry.lacks);
  }
  // Such a run says so, and its kernels were not given their chance.
  if (report.summary.interrupted || report.summary.stopped_early) {
    verdict.lacks.clear();
  } else if (!has_any && report.problems.empty()) {
    verdict.lacks.emplace_back("no result was judged: every case was unsupported");
  } else if (is_thin) {
    verdict.advice = budget_advice(report, kernels);
  }
  const bool fails = std::ranges::any_of(
      report.findings, [&](const reported::Finding& finding) { return report.fails(finding); });
  if (fails || !report.caveats().empty()) verdict.status = fails ? "findings" : "unproven";
}

}  // namespace kerf
