#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "cli/judged_run.h"
#include "cli/options.h"
#include "cli/project_file.h"
#include "cli/report.h"
#include "numeric/error.h"
#include "report/merge.h"
#include "run/interrupt.h"
#include "store/known_file.h"

// Each target of a project gets a run of kerf of its own, since one may need a sanitizer's runtime
// loaded and another may fail to load.
namespace kerf {
namespace {

namespace fs = std::filesystem;

bool has_budget(const Options& options) {
  return options.contains("--time") || options.contains("--runs");
}

void drop_budget(Options& options) {
  options.erase("--time");
  options.erase("--runs");
}

// Conventions, attributes and requirements add up, and of the rest the later stands.
void overlay(Options& options, const Options& later) {
  if (has_budget(later)) drop_budget(options);
  for (const auto& [flag, values] : later) {
    std::vector<std::string>& kept = options[flag];
    if (flag != "--set" && flag != "--attr" && flag != "--require") kept.clear();
    kept.insert(kept.end(), values.begin(), values.end());
  }
}

bool is_file(const std::string& text) {
  std::error_code no_path;
  return fs::is_regular_file(text, no_path);
}

// Paths on the command line are relative to where it was typed, and not to the file.
Options typed_options(const Arguments& arguments, const Path& folder) {
  Options typed = arguments.typed;
  std::erase_if(typed, [](const auto& option) {
    return option.second.empty() || option.first == "--config";
  });
  for (const auto& [flag, values] : typed) {
    if (std::count(values.begin(), values.end(), "") > 0)
      throw Error(flag + " is empty; give it a value, or leave it out");
  }
  for (const char* flag : {"--out", "--known", "--corpus"}) {
    if (typed.contains(flag))
      typed[flag] = {fs::proximate(fs::absolute(typed[flag].back()), folder)};
  }
  // A bare name is looked for on PATH or by the loader, and a link to a Python must stay one.
  for (auto& [flag, values] : typed) {
    for (std::string& value : values) {
      const bool is_path =
          flag == "--node-dir" || (flag == "--define" && is_file(value)) ||
          ((flag == "--python" || flag == "--library") && Path(value).has_parent_path());
      if (is_path && !fs::equivalent(folder, ".")) value = fs::absolute(value);
    }
  }
  return typed;
}

// False if --op or --dtype leaves nothing of what the target lists.
template <class Meaning>
bool narrow(Options& typed, const Options& own, const std::string& flag, Meaning meaning) {
  if (!typed.contains(flag) || !own.contains(flag)) return true;
  std::vector<std::string> listed;
  for (const std::string& names : own.at(flag)) {
    for (const std::string& name : split_list(names)) listed.push_back(name);
  }
  std::erase_if(typed[flag], [&](const std::string& wanted) {
    return std::none_of(listed.begin(), listed.end(),
                        [&](const std::string& name) { return meaning(name) == meaning(wanted); });
  });
  return !typed[flag].empty();
}

// What is meant for all targets goes to those that have a use for it.
Options usable_by(const ProjectTarget& target, Options options) {
  for (const TargetOption& known : target_options()) {
    if (!takes_option(target.target, known.flag) &&
        (target.against.empty() || !takes_option(target.against, known.flag)))
      options.erase(known.flag);
  }
  return options;
}

// Those without a budget of their own share the run's. One that is typed is shared by all.
void share_budget(std::vector<ProjectTarget>& targets, const Options& run, bool typed) {
  const auto shares = [&](const ProjectTarget& target) {
    return typed || !has_budget(target.options);
  };
  const auto count = static_cast<uint64_t>(std::count_if(targets.begin(), targets.end(), shares));
  if (count == 0) return;
  Options budget;
  if (run.contains("--runs")) {
    budget["--runs"] = {std::to_string(
        (parse_count(run.at("--runs").back(), "runs", 1, INT64_MAX) + count - 1) / count)};
  } else {
    const double seconds =
        parse_duration(run.contains("--time") ? run.at("--time").back() : "10s", "time");
    budget["--time"] = {fmt::format("{}s", seconds / static_cast<double>(count))};
  }
  for (ProjectTarget& target : targets) {
    if (shares(target)) overlay(target.options, budget);
  }
}

std::vector<ProjectTarget> chosen_targets(const Project& project, const std::string& name,
                                          Options typed) {
  Options run = project.shared;
  overlay(run, typed);
  const bool typed_budget = has_budget(typed);
  Options shared = project.shared;
  drop_budget(shared);
  drop_budget(typed);
  std::vector<ProjectTarget> chosen;
  std::vector<std::string> names;
  for (ProjectTarget target : project.targets) {
    names.push_back(target.name);
    if (!name.empty() && name != target.name && name != target.target) continue;
    const Options own = std::exchange(target.options, usable_by(target, shared));
    overlay(target.options, own);
    Options last = usable_by(target, typed);
    if (!narrow(last, target.options, "--op", [](const std::string& op) { return &find_op(op); }) ||
        !narrow(last, target.options, "--dtype", parse_dtype)) {
      continue;
    }
    overlay(target.options, last);
    chosen.push_back(std::move(target));
  }
  if (chosen.empty() && !name.empty()) throw unknown_name("target of the project", name, names);
  if (chosen.empty())
    throw Error("no target of the project has this op and dtype; leave out --op or --dtype");
  share_budget(chosen, run, typed_budget);
  return chosen;
}

// Returns its exit status.
int run_kerf(const ProjectTarget& target) {
  std::vector<std::string> words = {"kerf", target.against.empty() ? "fuzz" : "diff",
                                    target.target};
  if (!target.against.empty()) words.push_back(target.against);
  for (const auto& [flag, values] : target.options) {
    for (const std::string& value : values) words.push_back(fmt::format("{}={}", flag, value));
  }
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](std::string& word) { return word.data(); });
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    execv("/proc/self/exe", pointers.data());
    _exit(kExitCouldNotRun);
  }
  int status = 0;
  for (bool told = false; child > 0 && waitpid(child, &status, WNOHANG) == 0; usleep(10'000)) {
    if (interrupt_signal() != 0 && !std::exchange(told, true)) kill(child, interrupt_signal());
  }
  return child > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : kExitCouldNotRun;
}

// Of a target that could not run, so that the merged report says so.
SavedReport empty_report(const ProjectTarget& target, const Path& path) {
  SavedReport report{path,
                     {{"format", kReportFormat},
                      {"target", {{"name", target.target}, {"version", ""}}},
                      {"seed", 0},
                      {"summary", Json::object()}}};
  for (const char* list : {"problems", "ops", "findings", "known", "stale", "matched_entries"})
    report.json[list] = Json::array();
  return report;
}

}  // namespace

int project_command(const Arguments& arguments) {
  const Path file = arguments.config.value_or("kerf.toml");
  if (!arguments.config && !fs::exists(file)) {
    throw Error(
        "there is no TARGET, and no kerf.toml here; name a target (`kerf targets` lists some)");
  }
  std::vector<std::string> flags;
  for (const auto& option : arguments.typed) {
    if (option.first != "--config") flags.push_back(option.first);
  }
  const Project project = read_project(file, flags);
  const Path folder = fs::absolute(file).parent_path();
  std::vector<ProjectTarget> targets =
      chosen_targets(project, arguments.target, typed_options(arguments, folder));
  if (!fs::equivalent(folder, "."))
    print(fmt::format("paths are relative to {}\n", printable(folder.lexically_normal().string())));
  fs::current_path(folder);
  const Options& first = targets.front().options;
  const Path out = first.contains("--out") ? first.at("--out").back() : "kerf-out";
  prepare_folder(out, "--out");
  check_report_is_kerfs(out);
  for (const ProjectTarget& target : targets) check_report_is_kerfs(out / "targets" / target.name);
  // An earlier run's report must not stand for this one, however it ends.
  SavedReport unfinished = empty_report(targets.front(), out);
  unfinished.json["summary"]["interrupted"] = true;
  merge_reports({unfinished}, out, false);
  // So that it is missed once, and not by each target. Only they know the ops that entries may
  // name.
  if (first.contains("--known") && !fs::exists(first.at("--known").back()))
    read_known(first.at("--known").back());

  std::vector<SavedReport> reports;
  for (ProjectTarget& target : targets) {
    const Path own = out / "targets" / target.name;
    target.options["--out"] = {own};
    fs::remove(own / "report.json");
    const int status = interrupt_signal() == 0 ? run_kerf(target) : kExitCouldNotRun;
    SavedReport& report = reports.emplace_back(
        fs::exists(own / "report.json") ? read_report(own) : empty_report(target, own));
    if (status > kExitFindings)
      report.json["problems"].push_back(
          fmt::format("the target {} did not finish a search", target.name));
    print("\n");
    if (report.json["summary"].value("stopped_early", false)) break;
  }
  return conclude_merge(merge_reports(reports, out, false));
}

}  // namespace kerf
