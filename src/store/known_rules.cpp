#include "store/known_rules.h"

#include <algorithm>

namespace kerf {

KnownRules::KnownRules(const std::vector<KnownEntry>& entries, const Kernel& kernel) {
  for (const KnownEntry& entry : entries) {
    if (!entry.concerns(kernel.target.name, kernel.info)) continue;
    Rule rule{entry};
    try {
      if (!entry.when.empty()) rule.condition.emplace(entry.when, *kernel.op);
    } catch (const Error&) {
      continue;  // an entry for any op concerns those that have what its condition names
    }
    rules_.push_back(std::move(rule));
  }
}

bool KnownRules::has_condition_for(const Case& c, Check check) const {
  return std::any_of(rules_.begin(), rules_.end(), [&](const Rule& rule) {
    return rule.condition && rule.entry.has_check(check) && rule.condition->holds(c);
  });
}

bool KnownRules::applies(const Rule& rule, const Finding& finding) {
  const std::optional<InputClass>& input = rule.entry.input;
  // An earlier call may have done the damage.
  const auto holds = [&](const Case& c) { return rule.condition->holds(c); };
  return rule.entry.has_check(finding.verdict.check) &&
         (!input || input->shades_into(finding.input)) &&
         (!rule.condition || std::any_of(finding.calls.begin(), finding.calls.end(), holds));
}

std::vector<uint32_t> KnownRules::matches(const Finding& finding) const {
  std::vector<uint32_t> numbers;
  for (const Rule& rule : rules_) {
    if (applies(rule, finding)) numbers.push_back(rule.entry.number);
  }
  return numbers;
}

Finding KnownRules::marked(Finding finding) const {
  for (const Rule& rule : rules_) {
    if (!applies(rule, finding)) continue;
    finding.known = rule.entry.number;
    finding.known_by_condition = rule.condition.has_value();
    break;
  }
  return finding;
}

}  // namespace kerf
