#include "judge/judge.h"

namespace kerf {

Judgement judge_afresh(const Kernel& kernel, const std::vector<Case>& calls, IsolatedCaller& caller,
                       Scrutiny scrutiny) {
  caller.restart();
  Judgement alone = judge(kernel, calls.back(), caller, scrutiny);
  if (calls.size() == 1 || (alone.verdict && alone.verdict->severity == Severity::error))
    return alone;

  caller.restart();
  for (size_t i = 0; i + 1 < calls.size(); ++i) caller.call(calls[i], {});
  Judgement after = judge(kernel, calls.back(), caller, scrutiny);
  if (!after.verdict || (alone.verdict && after.verdict->severity == Severity::warning))
    return alone;
  after.verdict->check = Check::state;
  after.verdict->symptom = "state";
  // How wrong stale data makes a result is chance.
  after.verdict->grade = Grade::leading_digits;
  after.verdict->why =
      "the same input is handled correctly in a process that has made no other call";
  return after;
}

}  // namespace kerf
