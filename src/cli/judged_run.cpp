#include "cli/judged_run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <sstream>

#include "cli/options.h"
#include "cli/progress_line.h"
#include "numeric/error.h"
#include "ops/fused/definition.h"
#include "report/finding_text.h"
#include "report/summary_text.h"
#include "report/sweep_report.h"
#include "run/interrupt.h"
#include "search/campaign.h"
#include "search/signature_check.h"
#include "search/stale_entries.h"
#include "targets/installation.h"

namespace kerf {
namespace {

// A formula whose bound is sharp on less of its ordinary cases than the first gets a note, and on
// less than the second proves nothing.
constexpr double kPartlyBlind = 0.75;
constexpr double kBlind = 0.2;
// A few cases may all be hard ones.
constexpr uint64_t kEnoughCases = 100;

// NaN and inf give exact results however blind a bound is, so those cases do not count.
double least_ordinary_share(const RunResult& result) {
  double least = 1;
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    const Tally& tally = result.tallies[i];
    if (result.kernels[i].op->definition.empty() || tally.compared == 0) continue;
    const auto cases = static_cast<double>(tally.compared_by_class[0]);
    least =
        std::min(least, cases > 0 ? tally.judged_shares_by_class[0] / cases : tally.judged_share());
  }
  return least;
}

std::string bound_notes(const RunResult& result) {
  std::string text;
  if (const double share = least_ordinary_share(result); share < kPartlyBlind) {
    text += fmt::format(
        "note: on ordinary inputs the bound is blind for {:.0f}% of the results; it widens with "
        "each reduction and cancellation, so lower --max-elements or test the stages apart\n",
        100 * (1 - share));
  }
  if (!result.kernels.empty() && is_estimated(*result.kernels[0].op)) {
    text +=
        fmt::format("note: the bound is estimated from the sensitivity of {}, and not derived\n",
                    printable(result.kernels[0].peer->target.name));
  }
  return text;
}

// Names in a formula decide the parameters, so the user gets to see what they came to.
std::string definition_lines(const Plan& plan) {
  const Kernel& kernel = plan.tasks.front().kernel;
  const auto is_other = [&](const Task& task) { return task.kernel.op != kernel.op; };
  if (kernel.op->definition.empty() ||
      std::any_of(plan.tasks.begin(), plan.tasks.end(), is_other)) {
    return "";
  }
  std::string text = fmt::format("  {}\n", kernel.op->definition);
  for (const std::string& prototype :
       {kernel.info.calling.prototype, kernel.info.calling.backward_prototype}) {
    if (!prototype.empty()) text += fmt::format("  {}\n", prototype);
  }
  return text;
}

std::string opening_line(const Plan& plan) {
  std::string budget = plan.runs ? counted(*plan.runs, "run") : fmt::format("{:g} s", plan.seconds);
  budget = plan.engines.empty() ? "replay" : fmt::format("{}, seed {}", budget, plan.seed);
  if (plan.tasks.front().sweep) budget = "sweep";
  if (plan.shard.count > 1)
    budget += fmt::format(", shard {}/{}", plan.shard.number, plan.shard.count);
  const auto titled = [](const TargetInfo& target) {
    return printable(target.spec.name) + (target.version.empty() ? "" : " ") + target.version;
  };
  const std::string against = plan.second_target ? " against " + titled(*plan.second_target) : "";
  return fmt::format("{}{}: {}, {}, {}\n", titled(plan.target), against,
                     counted(plan.tasks.size(), "kernel"), budget, counted(plan.jobs, "job"));
}

bool kerf_is_on_path() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path == nullptr ? "" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((Path(folder) / "kerf").c_str(), X_OK) == 0) return true;
  }
  return false;
}

// Why a run without findings still cannot count as clean. Empty if it can.
std::string doubt_about(const RunResult& result, const Arguments& arguments) {
  if (!result.problems.empty()) return "part of the run failed, so it proves nothing";
  std::set<const Op*> checked;
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    if (result.has_checked(i)) checked.insert(result.kernels[i].op);
  }
  if (checked.empty()) {
    const bool fixes = !result.kernels.empty() && !result.kernels[0].fixed_attributes().empty();
    return fmt::format("no result was judged: every case was unsupported, refused or empty{}",
                       fixes ? "; check that the op has an answer for this --attr" : "");
  }
  if (const Tally total = result.total();
      total.compared >= kEnoughCases && total.judged_share() < kBlind) {
    return "nearly every result would have passed whatever it was, so the run proves nothing";
  }
  if (least_ordinary_share(result) < kBlind) {
    return "the formula's bound is blind for nearly every result, so the run proves nothing";
  }
  for (const std::string& name : arguments.ops) {
    if (!checked.contains(&find_op(name))) {
      return fmt::format(
          "no result of {} was judged; give it a larger budget, or cases that it supports",
          find_op(name).name);
    }
  }
  return "";
}

}  // namespace

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

JudgedRun::JudgedRun(Plan plan, const Arguments& arguments)
    : arguments_(arguments),
      fail_on_(failing_severity(arguments)),
      plan_(std::move(plan)),
      out_(arguments.out.value_or("kerf-out"), plan_.timeout, fail_on_) {
  plan_.scratch = scratch_.path();
  if (arguments.known) plan_.known = read_known(*arguments.known);
  for (Task& task : plan_.tasks) {
    task.known = KnownRules(plan_.known, task.kernel);
    // So that an entry does not look stale just because the budget was short.
    for (const KnownEntry& entry : plan_.known) {
      const bool replayed = entry.example && !plan_.engines.empty();
      if (replayed && entry.concerns(task.kernel.target.name, task.kernel.info))
        task.replays(entry.example->calls, entry.example->flaky);
    }
  }
}

const RunResult& JudgedRun::run() {
  // An earlier run's report must not stand for this one, however it ends.
  out_.save_report({.target = plan_.target,
                    .second_target = plan_.second_target,
                    .seed = plan_.seed,
                    .interrupted = true,
                    .shard = plan_.shard});
  signature_note_ = check_signature(plan_);
  print(opening_line(plan_) + definition_lines(plan_));
  ProgressLine progress;
  std::set<std::string> announced;
  const auto on_finding = [&](const RunResult& so_far, const Finding& finding) {
    unsaved_.insert(out_.case_path(finding));
    // Should kerf be killed, the report that it leaves must not pass for a finished one.
    RunResult unfinished = so_far;
    unfinished.interrupted = true;
    save(unfinished);
    const Kernel& kernel = so_far.kernels[finding.kernel];
    const std::string line =
        fmt::format("found a fault in {} {}", kernel.info.name, name_of(kernel.dtype()));
    if (finding.verdict.severity == Severity::error && finding.known == 0 &&
        announced.insert(line).second)
      progress.say(line);
  };
  const auto on_tick = [&](const RunResult& so_far, double share_done, Activity activity) {
    progress.update(so_far, share_done, activity);
  };
  result_ = run_campaign(plan_, {on_finding, on_tick});
  result_.corpus = arguments_.corpus.value_or("");
  review_known_entries(plan_, result_);
  has_report_ = save(result_);
  return result_;
}

// A full disk must not end the search, nor cost what it has found: there may be room again later,
// and otherwise the cases are printed.
bool JudgedRun::save(RunResult& result) {
  std::set<std::string> failures;
  for (const Finding& finding : result.findings) {
    if (!unsaved_.contains(out_.case_path(finding))) continue;
    try {
      out_.save_case(result, finding);
      unsaved_.erase(out_.case_path(finding));
    } catch (const Error& error) {
      failures.insert(error.what());
    }
  }
  if (!failures.empty()) result.problems.push_back(*failures.begin());
  try {
    out_.save_report(result);
    return true;
  } catch (const Error& error) {
    result.problems.emplace_back(error.what());
    return false;
  }
}

void JudgedRun::print_finding(const Cause& cause) const {
  const Finding& finding = *cause.shown;
  const Kernel& kernel = result_.kernels[finding.kernel];
  const Path path = out_.case_path(finding);
  print("\n" + finding_text(kernel, finding, "") + repeats_text(result_, cause));
  print(fmt::format("  replay: {}\n",
                    replay_command(path, replay_options(kernel, finding.verdict, plan_.timeout))));
}

void JudgedRun::print_unsaved(const std::vector<Finding>& findings) const {
  for (const Finding& finding : findings) {
    const Path path = out_.case_path(finding);
    if (!unsaved_.contains(path)) continue;
    print(fmt::format("\n{} could not be saved, and would hold:\n{}", printable(path.string()),
                      case_text(saved_case(result_.kernels[finding.kernel], finding))));
  }
}

void JudgedRun::also(const std::function<void()>& step) {
  try {
    step();
  } catch (const Interrupted&) {
    result_.interrupted = true;
  } catch (const std::exception& error) {
    result_.problems.emplace_back(error.what());
    has_report_ = save(result_);
  }
}

size_t JudgedRun::add_findings_to(const Path& corpus) const {
  size_t added = 0;
  for (const Finding& finding : by_cause(result_.findings)) {
    const Kernel& kernel = result_.kernels[finding.kernel];
    added += add_to_corpus(corpus, kernel, saved_case(kernel, finding)) ? 1 : 0;
  }
  return added;
}

int JudgedRun::conclude() const {
  const std::vector<Finding> findings = new_findings(result_.findings);
  const Digest digest = digest_of(result_, findings, fail_on_);
  for (const Cause& cause : digest.in_full) print_finding(cause);
  print(brief_text(result_, digest));
  print_unsaved(findings);
  print("\n");
  print(sweeps_text(result_) + known_text(result_));
  if (!signature_note_.empty()) print(fmt::format("note: {}\n", signature_note_));
  for (const std::string& note : result_.notes) print(fmt::format("note: {}\n", note));
  for (const std::string& problem : result_.problems) print(fmt::format("problem: {}\n", problem));
  if (result_.stopped_early) print("stopped at the first finding\n");
  if (result_.interrupted) print("interrupted: this is the result so far\n");
  print(bound_notes(result_) + summary_text(result_));
  if (has_report_) print(fmt::format("report: {}\n", printable(out_.report_path().string())));
  if (!findings.empty() && !kerf_is_on_path()) {
    print(fmt::format("to replay, add {} to PATH\n", printable(program_folder().string())));
  }
  if (has_finding(findings, fail_on_)) return kExitFindings;
  const std::string doubt = doubt_about(result_, arguments_);
  if (!doubt.empty() && !result_.interrupted) throw Error(doubt);
  return kExitClean;
}

}  // namespace kerf
