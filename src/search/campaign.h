#pragma once

#include <functional>

#include "plan/plan.h"
#include "search/worker.h"

namespace kerf {

// What a campaign tells its caller while it runs. The result is the one so far.
struct CampaignListener {
  // A new finding, or a smaller case for a known one.
  std::function<void(const RunResult&, const Finding&)> on_finding;
  // Several times a second.
  std::function<void(const RunResult&, double share_done, Activity)> on_tick;
};

// Runs the plan in worker processes. This process never loads the target. After an interrupt it
// returns what it has. No process is left behind.
RunResult run_campaign(Plan& plan, const CampaignListener& listener);

}  // namespace kerf
