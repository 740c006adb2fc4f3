#include "cli/judged_run.h"
#include "cli/options.h"

namespace kerf {

int run_search(Plan plan, const Arguments& arguments) {
  if (arguments.corpus) {
    prepare_folder(*arguments.corpus, "--corpus");
    for (const CorpusEntry& entry : read_corpus(*arguments.corpus)) {
      for (Task& task : plan.tasks) {
        const Case& c = entry.saved.last();
        if (is_for(task.kernel, c) && task.space.keeps_pins(c) && task.space.sendable(c)) {
          task.saved.push_back(entry.saved.calls);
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
