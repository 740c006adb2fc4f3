#pragma once

#include "judge/checks.h"

// Of a large call only the slices that differ are judged, a block at a time. So the bounds of only
// one block are held at once.
namespace kerf {

bool is_judged_in_parts(const CheckContext& context);
void judge_in_parts(const CheckContext& context, Judgement& judgement);

}  // namespace kerf
