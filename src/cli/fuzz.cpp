#include "cli/judged_run.h"
#include "cli/options.h"
#include "search/lasting_units.h"
#include "tensor/wire.h"

namespace kerf {

int run_search(Plan plan, const Arguments& arguments) {
  if (!arguments.corpus) {
    JudgedRun search(std::move(plan), arguments);
    search.run();
    return search.conclude();
  }
  const Path corpus = *arguments.corpus;
  prepare_folder(corpus, "--corpus");
  for (const CorpusEntry& entry : read_corpus(corpus)) {
    // By name, since other shards may be adding to the folder.
    if (!plan.shard.takes(stable_hash(entry.path.filename().string()) >> 16U)) continue;
    for (Task& task : plan.tasks) task.replays(entry.saved.calls, entry.saved.flaky);
  }
  JudgedRun search(std::move(plan), arguments);
  fetch_units(search.plan(), corpus);
  search.run();
  search.also([&] {
    search.add_findings_to(corpus);
    publish_units(search.plan(), corpus);
  });
  return search.conclude();
}

int fuzz_command(const Arguments& arguments) {
  if (arguments.target.empty() || arguments.config) return project_command(arguments);
  return run_search(search_plan(arguments), arguments);
}

}  // namespace kerf
