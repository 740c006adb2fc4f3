#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cli/definition.h"
#include "cli/judged_run.h"
#include "cli/options.h"
#include "numeric/error.h"
#include "report/summary_text.h"
#include "search/covering_set.h"
#include "signature/structure.h"
#include "store/corpus_arrays.h"
#include "store/npz.h"

namespace kerf {
namespace {

// A case that records a finding or a person's note, or needs earlier calls, is there for a reason
// that coverage cannot see.
bool is_regression_case(const SavedCase& saved) {
  return !saved.finding.empty() || !saved.note.empty() || saved.calls.size() > 1;
}

// For each entry, whether some kernel takes it and none needs it.
std::vector<bool> find_redundant(const Plan& plan, const std::vector<CorpusEntry>& corpus,
                                 const std::vector<std::vector<size_t>>& sources) {
  std::vector<bool> taken(corpus.size()), needed(corpus.size());
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    const Op& op = plan.tasks[task].space.op;
    // The cases that stay anyway come first, then the small ones.
    const auto rank = [&](size_t i) {
      const SavedCase& saved = corpus[i].saved;
      return std::tuple(!is_regression_case(saved), footprint(op, sizes_of(op, saved.last())), i);
    };
    std::vector<size_t> order = sources[task];
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return rank(a) < rank(b); });
    Cover cover(plan.tasks[task].kernel, plan.timeout);
    for (const size_t i : order) {
      const Cover::Effect effect =
          cover.offer(plan.tasks[task].space.adapted(corpus[i].saved.last()));
      if (effect != Cover::Effect::unsupported) taken[i] = true;
      if (effect == Cover::Effect::widens || effect == Cover::Effect::fails) needed[i] = true;
    }
  }
  for (size_t i = 0; i < corpus.size(); ++i) {
    taken[i] = taken[i] && !needed[i] && !is_regression_case(corpus[i].saved);
  }
  return taken;
}

// Only what kerf can make again is deleted. True if the file was set aside instead.
bool drop(const CorpusEntry& entry) {
  if (is_generated(entry)) return !std::filesystem::remove(entry.path);
  Path aside = entry.path;
  do {
    aside += ".redundant";
  } while (std::filesystem::exists(aside));
  std::filesystem::rename(entry.path, aside);
  return true;
}

bool is_selected(const Case& c, const Arguments& arguments) {
  const auto is_op = [&](const std::string& name) { return find_op(name).name == c.op; };
  const auto is_dtype = [&](const std::string& name) { return parse_dtype(name) == c.dtype; };
  return (arguments.ops.empty() || std::ranges::count_if(arguments.ops, is_op) > 0) &&
         (arguments.dtypes.empty() || std::ranges::count_if(arguments.dtypes, is_dtype) > 0);
}

}  // namespace

int corpus_generate_command(const Arguments& arguments) {
  const Path folder = arguments.corpus.value_or("");
  JudgedRun search(search_plan(arguments), arguments);
  prepare_folder(folder, "--corpus");
  const bool interrupted = search.run().interrupted;
  size_t added = 0;
  search.also([&] {
    added = search.add_findings_to(folder);
    for (size_t task = 0; task < search.plan().tasks.size() && !interrupted; ++task) {
      const Kernel& kernel = search.plan().tasks[task].kernel;
      for (Case& c : covering_set(search.plan(), task))
        added += add_to_corpus(folder, kernel, saved_case(kernel, {std::move(c)})) ? 1 : 0;
    }
  });
  print(fmt::format("added {} to {}\n", counted(added, "case"), printable(folder.string())));
  return search.conclude();
}

int corpus_run_command(const Arguments& arguments) {
  const std::vector<CorpusEntry> corpus = read_corpus(arguments.corpus.value_or(""));
  std::vector<std::vector<size_t>> sources;
  JudgedRun replay(replay_plan(with_definition_of(corpus, arguments), corpus, sources), arguments);
  replay.run();
  std::vector<bool> replayed(corpus.size());
  for (const std::vector<size_t>& entries : sources) {
    for (const size_t i : entries) replayed[i] = true;
  }
  if (const size_t left = std::count(replayed.begin(), replayed.end(), false); left > 0) {
    print(fmt::format("left out {} that no selected kernel takes\n", counted(left, "case")));
  }
  return replay.conclude();
}

int corpus_minimize_command(const Arguments& arguments) {
  const Path folder = arguments.corpus.value_or("");
  const std::vector<CorpusEntry> corpus = read_corpus(folder);
  prepare_folder(folder, "--corpus");
  std::vector<std::vector<size_t>> sources;
  const Plan plan = replay_plan(with_definition_of(corpus, arguments), corpus, sources);
  const std::vector<bool> redundant = find_redundant(plan, corpus, sources);
  size_t kept = corpus.size(), set_aside = 0;
  for (size_t i = 0; i < corpus.size(); ++i) {
    if (!redundant[i]) continue;
    --kept;
    set_aside += drop(corpus[i]) ? 1 : 0;
  }
  print(fmt::format("kept {} of {}\n", kept, counted(corpus.size(), "case")));
  if (set_aside > 0) {
    print(fmt::format("renamed {} that kerf did not generate to *.redundant\n",
                      counted(set_aside, "file")));
  }
  return kExitClean;
}

int corpus_export_command(const Arguments& arguments) {
  const Path folder = arguments.corpus.value_or(""), file = arguments.out.value_or("");
  if (file.extension() != ".npz") throw Error("--out gets a NumPy archive; end its name in .npz");
  std::map<std::string, std::string> arrays;
  size_t count = 0;
  for (const CorpusEntry& entry : read_corpus(folder)) {
    if (!is_selected(entry.saved.last(), arguments)) continue;
    add_case_arrays(arrays, entry.path.lexically_relative(folder).replace_extension(), entry);
    ++count;
  }
  if (count == 0) {
    throw Error(fmt::format("{} holds no such case; `kerf corpus generate` makes some",
                            printable(folder.string())));
  }
  prepare_folder(file.has_parent_path() ? file.parent_path() : ".", "--out");
  write_file(file, npz_bytes(arrays));
  print(fmt::format("wrote {} to {}\n", counted(count, "case"), printable(file.string())));
  return kExitClean;
}

}  // namespace kerf
