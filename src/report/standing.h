#pragma once

#include "report/saved_report.h"

// Whether a run has checked enough to be green. Every command asks this of its report.
namespace kerf {

// For a report of a release that did not count what the rule needs.
void add_missing_counts(SavedReport& report);

// Sets the "standing" of each entry of "ops" and what it "lacks", and the report's "verdict".
void add_verdict(SavedReport& report);

}  // namespace kerf
