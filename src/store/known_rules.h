#pragma once

#include <optional>
#include <vector>

#include "signature/condition.h"
#include "store/known_file.h"

namespace kerf {

// The known findings that concern one kernel.
class KnownRules {
 public:
  KnownRules() = default;
  KnownRules(const std::vector<KnownEntry>& entries, const Kernel& kernel);

  // Whether an entry's condition holds. The search keeps such failures apart from all others, so
  // that they neither use up its attention nor become what another failure shrinks to.
  bool has_condition_for(const Case& c, Check check) const;
  // The numbers of the entries that a finding matches.
  std::vector<uint32_t> matches(const Finding& finding) const;
  // Sets the finding's `known` fields.
  Finding marked(Finding finding) const;

 private:
  struct Rule {
    KnownEntry entry;
    std::optional<Condition> condition;
  };
  static bool applies(const Rule& rule, const Finding& finding);

  std::vector<Rule> rules_;
};

}  // namespace kerf
