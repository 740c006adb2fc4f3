#pragma once

#include <functional>

#include "plan/plan.h"

// An entry of the known findings covers one fault, for as long as its example shows that fault.
namespace kerf {

struct Review {
  enum class Result : uint8_t { stands, passes, fails_otherwise, has_spread };

  uint32_t entry = 0;
  Result result = Result::stands;
  std::string spread_to;  // a plain case that fails now, and how
};

void describe(auto& wire, Review& r) { wire(r.entry, r.result, r.spread_to); }

using JudgeCalls = std::function<Judgement(const Kernel&, const Calls&)>;

// Replays the examples that the task's kernel takes. The entries that do not stand lapse.
std::vector<Review> review_entries(const Task& task, KnownRules& known,
                                   const JudgeCalls& judge_calls);

// Notes the entries that a run met, and those that are stale or have lapsed.
void conclude_reviews(const std::vector<Review>& reviews, RunResult& result);

}  // namespace kerf
