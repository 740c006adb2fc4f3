#pragma once

#include <vector>

#include "report/saved_report.h"

namespace kerf {

// Joins the reports of shards, or of several targets, with one finding for each fault. Writes the
// result and its cases to `folder`. A shard that is missing is a problem of the result, if all were
// to be there. Throws Error for a shard that is there twice.
SavedReport merge_reports(const std::vector<SavedReport>& reports, const Path& folder,
                          bool all_shards);

}  // namespace kerf
