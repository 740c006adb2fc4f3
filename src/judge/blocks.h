#pragma once

#include "judge/checks.h"

// A bound takes eight times the memory of an f32, so a large call is judged a block of slices at a
// time. Only the slices that fail the screen go on to MPFR and the laxer models.
namespace kerf {

bool is_judged_by_blocks(const CheckContext& context);
void judge_by_blocks(const CheckContext& context, Judgement& judgement);

}  // namespace kerf
