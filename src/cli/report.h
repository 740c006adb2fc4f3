#pragma once

#include "report/saved_report.h"

namespace kerf {

// Prints the last lines about a merged report, and returns the exit status. Throws Error if it has
// no findings but is not whole either.
int conclude_merge(const SavedReport& merged);

}  // namespace kerf
