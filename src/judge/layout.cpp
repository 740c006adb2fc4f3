#include "judge/checks.h"
#include "judge/ladder.h"

namespace kerf {

// Results within the bound may differ between layouts, as the order of a sum may. So this only asks
// whether an error needs the strides.
bool check_layout(const Hearing& hearing, Verdict& verdict) {
  if (hearing.c.layouts.empty() || verdict.severity != Severity::error) return false;
  if (verdict.check == Check::consistency || verdict.check == Check::distribution) return false;
  Case contiguous = hearing.c;
  contiguous.layouts.clear();
  const Judgement plain = judge_alone(hearing.kernel, contiguous, hearing.caller, hearing.scrutiny);
  if (plain.fate != Fate::compared || (plain.verdict && plain.verdict->severity == Severity::error))
    return false;
  verdict.symptom = verdict.check == Check::gradient ? kInGradient : "layout";
  verdict.check = Check::layout;
  replace_reason(verdict, "the same numbers give a right result when the tensors are contiguous");
  return true;
}

}  // namespace kerf
