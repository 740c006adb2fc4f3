#include "cli/judged_run.h"
#include "cli/options.h"
#include "cli/replays.h"
#include "search/lasting_units.h"

namespace kerf {

int run_search(Plan plan, const Arguments& arguments) {
  if (!arguments.corpus) {
    JudgedRun search(std::move(plan), arguments);
    search.run();
    return search.conclude();
  }
  const Path corpus = *arguments.corpus;
  prepare_folder(corpus, "--corpus");
  std::vector<Kernel> kernels;
  kernels.reserve(plan.tasks.size());
  for (const Task& task : plan.tasks) kernels.push_back(task.kernel);
  const Replays replays = add_replays(plan, kernels, read_corpus(corpus), arguments);
  plan.keeps_units = true;
  JudgedRun search(std::move(plan), arguments);
  search.remark(replays.problems, replays.notes);
  fetch_units(search.plan(), corpus);
  search.run();
  search.also([&] {
    search.add_findings_to(corpus);
    publish_units(search.plan(), corpus);
  });
  return search.conclude();
}

int fuzz_command(const Arguments& arguments) {
  if (is_project(arguments)) return project_command(arguments, {"fuzz"});
  return run_search(search_plan(arguments), arguments);
}

}  // namespace kerf
