#include "cli/judged_run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <sstream>

#include "cli/options.h"
#include "cli/progress_line.h"
#include "cli/reference.h"
#include "frontend/definition.h"
#include "numeric/error.h"
#include "report/advice_text.h"
#include "report/coverage_text.h"
#include "report/finding_text.h"
#include "report/summary_text.h"
#include "report/sweep_report.h"
#include "run/interrupt.h"
#include "search/blinding.h"
#include "search/campaign.h"
#include "search/loose_promise.h"
#include "search/signature_check.h"
#include "store/corpus.h"
#include "targets/adapters.h"
#include "targets/installation.h"
#include "targets/stride_parameters.h"
#include "traced/traced_op.h"
#include "triage/causes.h"

namespace kerf {
namespace {

// A formula whose bound is sharp on less of its ordinary cases gets a note.
constexpr double kPartlyBlind = 0.75;
// Saving the report so far gets at most this share of the time.
constexpr double kSavingShare = 0.05;

// NaN and inf give exact results however blind a bound is, so those cases do not count.
double ordinary_share(const Tally& tally) {
  if (tally.compared == 0) return 1;
  const auto cases = static_cast<double>(tally.compared_by_class[0]);
  return cases > 0 ? tally.judged_shares_by_class[0] / cases : tally.judged_share();
}

// A reference that raises on the longer ones would otherwise narrow the run in silence.
std::string size_left_at_one(const Kernel& kernel, const Tally& tally) {
  if (!kernel.op->is_traced() || tally.compared == 0 || !kernel.requirements.empty()) return "";
  const std::vector<Dim>& dims = kernel.op->dims;
  for (size_t dim = 0; dim < std::min(dims.size(), std::size(tally.largest)); ++dim) {
    if (dims[dim].is_length() && dims[dim].max > 1 && tally.largest[dim] <= 1)
      return dims[dim].name;
  }
  return "";
}

std::string bound_notes(const Plan& plan, const RunResult& result) {
  std::string text;
  size_t blindest = 0;
  for (size_t i = 0; i < result.tallies.size(); ++i) {
    if (ordinary_share(result.tallies[i]) < ordinary_share(result.tallies[blindest])) blindest = i;
  }
  const double share = result.tallies.empty() ? 1 : ordinary_share(result.tallies[blindest]);
  if (share < kPartlyBlind && !result.kernels[blindest].op->definition.empty()) {
    const std::string step =
        blindest < plan.tasks.size() ? blinding_step(plan.tasks[blindest]) : "";
    text += fmt::format(
        "note: on ordinary inputs the bound is blind for {:.0f}% of the results{}; it widens with "
        "each reduction and cancellation, so lower --max-elements or test the stages apart\n",
        100 * (1 - share), step.empty() ? "" : ", most of them from the step `" + step + "`");
  }
  for (size_t i = 0; i < result.tallies.size(); ++i) {
    const std::string size = size_left_at_one(result.kernels[i], result.tallies[i]);
    if (size.empty()) continue;
    text += fmt::format("note: no case was judged in which {} is above 1\n", size);
    break;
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
  std::string text = fmt::format("  {}\n", kernel.op->summary);
  if (kernel.op->is_traced()) {
    text = fmt::format("  inferred from {} and its example:\n    {}\n", kernel.op->summary,
                       fmt::join(traced::inferred(*kernel.op), "\n    "));
  }
  for (const std::string& prototype :
       {kernel.info.calling.prototype, kernel.info.calling.backward_prototype}) {
    if (!prototype.empty()) text += fmt::format("  {}\n", prototype);
  }
  return text;
}

std::string opening_line(const Plan& plan) {
  std::string budget = plan.runs ? counted(*plan.runs, "run")
                                 : fmt::format("{:g} s", std::round(plan.seconds * 1000) / 1000);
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

// What pip installs is a launcher, without which a replay might get another interpreter.
Path command_folder() {
  const char* launcher = std::getenv("KERF_LAUNCHER");
  return launcher == nullptr ? program_folder() : Path(launcher).parent_path();
}

std::vector<std::string> held_fixed(const Task& task) {
  const Space& space = task.space;
  std::vector<std::string> things;
  for (size_t i = 0; i < space.pinned.size(); ++i) {
    const Operand& operand = space.op.operand(i);
    if (const std::optional<Tensor>& value = space.pinned[i])
      things.push_back(fmt::format("{} = {}", operand.name, operand.text(*value)));
  }
  for (const Requirement& requirement : task.kernel.requirements) {
    // The parts of a conjunction share its text.
    if (std::ranges::count(things, requirement.text()) == 0) things.push_back(requirement.text());
  }
  things.insert(things.end(), task.kernel.ranges.texts().begin(), task.kernel.ranges.texts().end());
  if (!space.strided && !has_gaps(task.kernel.info.calling))
    things.emplace_back("contiguous tensors");
  if (!space.pool.empty()) things.emplace_back("a pool of shapes");
  return things;
}

// A library may lack a kernel, but not every kernel of an op or a dtype that was named.
std::vector<bool> optional_kernels(const RunResult& result, const Arguments& arguments) {
  std::set<const Op*> ops;
  std::set<DType> dtypes;
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    if (result.tallies[i].unsupported == result.tallies[i].cases) continue;
    ops.insert(result.kernels[i].op);
    dtypes.insert(result.kernels[i].dtype());
  }
  std::vector<bool> optional;
  optional.reserve(result.kernels.size());
  for (const Kernel& kernel : result.kernels) {
    const bool is_named =
        (!arguments.ops.empty() && !(arguments.dtypes.empty() && ops.contains(kernel.op))) ||
        (!arguments.dtypes.empty() && !dtypes.contains(kernel.dtype()));
    optional.push_back(is_built_in(kernel.target.name) && !is_named);
  }
  return optional;
}

}  // namespace

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

void print_caveats(const SavedReport& report) {
  for (const std::string& caveat : report.caveats()) {
    if (caveat != kInterrupted) print(fmt::format("problem: {}\n", caveat));
  }
  if (report.summary.interrupted) print("interrupted: this is the result so far\n");
}

int exit_status(const SavedReport& report) {
  const std::string& status = report.verdict.status;
  if (status != "unproven") return status == "clean" ? kExitClean : kExitFindings;
  throw Error("the run proves nothing: " + report.caveats().front());
}

JudgedRun::JudgedRun(Plan plan, const Arguments& arguments)
    : arguments_(arguments),
      plan_(std::move(plan)),
      out_(arguments.out.value_or("kerf-out"), plan_.timeout, failing_severity(arguments)) {
  plan_.fail_on = failing_severity(arguments);
  plan_.scratch = scratch_.path();
  plan_.tracer = tracer_process();
  if (arguments.known) plan_.known = read_known(*arguments.known);
  for (Task& task : plan_.tasks) {
    task.known = KnownRules(plan_.known, task.kernel);
    if (plan_.engines.empty()) continue;
    // So that a short search meets the fault, and whatever has come up beside it.
    for (const KnownRules::Rule& rule : task.known.rules()) {
      if (rule.entry.example) task.replays(*rule.entry.example);
      for (const SavedCase& neighbour : rule.entry.passes) task.replays(neighbour);
    }
  }
}

void JudgedRun::remark(const std::vector<std::string>& problems,
                       const std::vector<std::string>& notes) {
  result_.problems.insert(result_.problems.end(), problems.begin(), problems.end());
  result_.notes.insert(notes.begin(), notes.end());
}

void JudgedRun::describe_kernels(RunResult& result) const {
  result.optional = optional_kernels(result, arguments_);
  result.held_fixed.clear();
  for (const Task& task : plan_.tasks) {
    if (!plan_.engines.empty() && task.is_searched) result.held_fixed.push_back(held_fixed(task));
  }
}

const RunResult& JudgedRun::run(const std::vector<Tally>& counted) {
  // An earlier run's report must not stand for this one, however it ends.
  out_.save_report(out_.report_of({.target = plan_.target,
                                   .second_target = plan_.second_target,
                                   .seed = plan_.seed,
                                   .interrupted = true,
                                   .shard = plan_.shard}));
  signature_note_ = check_signature(plan_);
  print(opening_line(plan_) + definition_lines(plan_));
  ProgressLine progress;
  std::set<std::string> announced;
  bool has_news = false;
  double next_save = 0;
  const auto save_news = [&](const RunResult& so_far) {
    const double start = now_seconds();
    if (!has_news || start < next_save) return;
    // Should kerf be killed, the report that it leaves must not pass for a finished one.
    RunResult unfinished = so_far;
    unfinished.interrupted = true;
    save(unfinished);
    has_news = false;
    next_save = start + (now_seconds() - start) / kSavingShare;
  };
  const auto on_finding = [&](const RunResult& so_far, const Finding& finding) {
    const Kernel& kernel = so_far.kernels[finding.kernel];
    const std::string line =
        fmt::format("found a fault in {} {}", kernel.info.name, name_of(kernel.dtype()));
    const bool is_first = finding.verdict.severity == Severity::error && finding.known == 0 &&
                          announced.insert(line).second;
    has_news = true;
    if (is_first) next_save = 0;
    save_news(so_far);
    if (is_first) progress.say(line);
  };
  const auto on_tick = [&](const RunResult& so_far, double share_done, Activity activity) {
    save_news(so_far);
    progress.update(so_far, share_done, activity);
  };
  const RunResult remarks = std::exchange(result_, run_campaign(plan_, {on_finding, on_tick}));
  remark(remarks.problems, {remarks.notes.begin(), remarks.notes.end()});
  if (!result_.interrupted) {
    const TracerRemarks of_tracer = tracer_remarks();
    remark(of_tracer.problems, of_tracer.notes);
    for (const Task& task : plan_.tasks) {
      if (const std::string problem = loose_promise(task); !problem.empty()) remark({problem}, {});
    }
  }
  result_.corpus = arguments_.corpus.value_or("");
  if (!counted.empty()) result_.tallies = counted;
  describe_kernels(result_);
  save(result_);
  return result_;
}

// A full disk must not end the search, nor cost what it has found: there may be room again later,
// and otherwise the cases are printed.
void JudgedRun::save(RunResult& result) {
  std::set<std::string> failures;
  for (const Finding& finding : by_cause(result.findings)) {
    try {
      out_.save_case(result, finding);
    } catch (const Error& error) {
      failures.insert(error.what());
    }
  }
  if (!failures.empty()) result.problems.push_back(*failures.begin());
  report_ = out_.report_of(result);
  try {
    out_.save_report(report_);
    has_report_ = true;
  } catch (const Error& error) {
    result.problems.emplace_back(error.what());
    report_ = out_.report_of(result);
    has_report_ = false;
  }
}

void JudgedRun::print_finding(const Cause& cause) const {
  const Finding& finding = *cause.shown;
  const Kernel& kernel = result_.kernels[finding.kernel];
  const Path path = out_.case_path(finding);
  print("\n" + finding_text(kernel, finding, "") + repeats_text(result_, cause));
  print(fmt::format("  replay: {}\n",
                    replay_command(path, replay_options(kernel, finding.verdict, plan_.timeout))));
  print(advice_line(finding.advice.text, finding.advice.options));
}

void JudgedRun::print_unsaved(const std::vector<Finding>& findings) const {
  for (const Finding& finding : findings) {
    const Path path = out_.case_path(finding);
    if (out_.has_saved(finding)) continue;
    print(fmt::format("\n{} could not be saved, and would hold:\n{}", printable(path.string()),
                      case_text(saved_case(result_.kernels[finding.kernel], finding))));
  }
}

void JudgedRun::also(const std::function<void()>& step) {
  const size_t notes = result_.notes.size();
  try {
    step();
    if (result_.notes.size() == notes) return;
  } catch (const Interrupted&) {
    result_.interrupted = true;
  } catch (const std::exception& error) {
    result_.problems.emplace_back(error.what());
  }
  save(result_);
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
  const Digest digest =
      digest_of(result_, findings, arguments_.verbose ? Severity::warning : plan_.fail_on);
  for (const Cause& cause : digest.in_full) print_finding(cause);
  print(brief_text(result_, digest));
  print_unsaved(findings);
  print("\n");
  print(sweeps_text(result_) + known_text(result_));
  if (!signature_note_.empty()) print(fmt::format("note: {}\n", signature_note_));
  for (const std::string& note : result_.notes) print(fmt::format("note: {}\n", note));
  print(bound_notes(plan_, result_));
  for (const std::string& line : coverage_lines(report_)) print(line + "\n");
  print_caveats(report_);
  if (result_.stopped_early) print("stopped at the first finding\n");
  print(summary_text(result_));
  if (has_report_) print(fmt::format("report: {}\n", printable(report_.path.string())));
  if (!digest.in_full.empty() && !kerf_is_on_path()) {
    print(fmt::format("to replay, add {} to PATH\n", printable(command_folder().string())));
  }
  // The signal gives the status then.
  return result_.interrupted ? kExitCouldNotRun : exit_status(report_);
}

}  // namespace kerf
