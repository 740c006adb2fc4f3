#pragma once

#include <vector>

#include "store/finding.h"

// From all that has been found to one finding for each cause.
namespace kerf {

// Keeps the best case and the worst instance of each fault. False if `findings` did not change.
bool add_finding(std::vector<Finding>& findings, const Finding& finding);

// One per cause: without those that are another finding seen from a different side. Errors come
// first, those on ordinary input before the others, and the order does not depend on the order of
// discovery. Of two with one id, the second gets another.
std::vector<Finding> by_cause(const std::vector<Finding>& findings);

// Those of by_cause() that are not known, and those that are.
std::vector<Finding> new_findings(const std::vector<Finding>& findings);
std::vector<Finding> known_findings(const std::vector<Finding>& findings);

}  // namespace kerf
