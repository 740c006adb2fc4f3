#include "cli/judged_run.h"
#include "cli/options.h"

namespace kerf {

int run_search(Plan plan, const Arguments& arguments) {
  if (arguments.corpus) {
    prepare_folder(*arguments.corpus, "--corpus");
    for (const CorpusEntry& entry : read_corpus(*arguments.corpus)) {
      for (Task& task : plan.tasks) {
        if (!is_for(task.kernel, entry.saved.last())) continue;
        Calls calls = task.adapted(entry.saved.calls);
        if (task.space.keeps_pins(calls.back()) && task.space.sendable(calls.back())) {
          task.saved.push_back(std::move(calls));
        }
      }
    }
  }
  JudgedRun search(std::move(plan), arguments);
  search.run();
  if (arguments.corpus) search.add_findings_to(*arguments.corpus);
  return search.conclude();
}

int fuzz_command(const Arguments& arguments) {
  return run_search(search_plan(arguments), arguments);
}

}  // namespace kerf
