#pragma once

#include <vector>

#include "cli/commands.h"
#include "plan/plan.h"
#include "store/corpus.h"

// Gives the cases of a corpus to the kernels of a plan.
namespace kerf {

struct Replays {
  std::vector<std::vector<size_t>> sources;  // by task: the entries that it takes
  std::vector<std::string> problems, notes;  // about the cases that none takes
};

// Each is judged under the conventions that it was saved with, which may take a further task. A
// search also judges it under its own.
Replays add_replays(Plan& plan, const std::vector<Kernel>& kernels,
                    const std::vector<CorpusEntry>& corpus, const Arguments& arguments);

// A plan that only replays. Throws Error if it would have nothing to do.
Plan replay_plan(const Arguments& arguments, const std::vector<CorpusEntry>& corpus,
                 Replays& replays);

// Whether --op and --dtype leave it in.
bool is_selected(const Case& c, const Arguments& arguments);
bool was_saved_for(const SavedCase& saved, const TargetInfo& target);

}  // namespace kerf
