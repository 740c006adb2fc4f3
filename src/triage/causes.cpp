#include "triage/causes.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "triage/identity.h"

namespace kerf {
namespace {

void keep_worse(Finding& finding, const Finding& other) {
  const Verdict &a = finding.verdict, &b = other.verdict;
  const bool alike =
      a.check == b.check && a.severity == b.severity && a.is_in_gradient() == b.is_in_gradient();
  if (alike && finding.is_outdone_by(other.worst.wrongness)) finding.worst = other.worst;
}

}  // namespace

bool add_finding(std::vector<Finding>& findings, const Finding& finding) {
  for (Finding& known : findings) {
    if (!is_same_fault(known, finding)) continue;
    const bool better = is_better_case(finding, known);
    const bool worse = known.is_outdone_by(finding.worst.wrongness);
    const Finding other = better ? std::exchange(known, finding) : finding;
    keep_worse(known, other);
    return better || worse;
  }
  findings.push_back(finding);
  return true;
}

std::vector<Finding> by_cause(const std::vector<Finding>& findings) {
  std::vector<Finding> causes;
  for (const Finding& finding : findings) {
    const auto explains_it = [&](const Finding& cause) { return explains(cause, finding); };
    if (std::any_of(findings.begin(), findings.end(), explains_it)) continue;
    Finding& cause = causes.emplace_back(finding);
    for (const Finding& other : findings) {
      if (explains(finding, other)) keep_worse(cause, other);
    }
  }
  std::ranges::sort(causes, {}, [](const Finding& f) {
    return std::tuple(f.verdict.severity != Severity::error, f.input != InputClass(), f.kernel,
                      f.id, f.known, f.verdict.grade != Grade::leading_digits, f.verdict.grade,
                      f.verdict.manner());
  });
  std::set<std::tuple<uint32_t, std::string, uint32_t>> ids;
  for (Finding& cause : causes) {
    if (!ids.emplace(cause.kernel, cause.id, cause.known).second) cause.id = second_id(cause);
  }
  return causes;
}

std::vector<Finding> new_findings(const std::vector<Finding>& findings) {
  std::vector<Finding> causes = by_cause(findings);
  std::erase_if(causes, [](const Finding& finding) { return finding.known != 0; });
  return causes;
}

std::vector<Finding> known_findings(const std::vector<Finding>& findings) {
  std::vector<Finding> causes = by_cause(findings);
  std::erase_if(causes, [](const Finding& finding) { return finding.known == 0; });
  return causes;
}

}  // namespace kerf
