#pragma once

#include "judge/comparison.h"

namespace kerf {

// For results that the default model does not admit: a warning that names the first laxer model
// that does, or else an error about the element that is furthest out.
Verdict climb_ladder(const Hearing& hearing, Pass pass, const std::vector<const Choices*>& choices,
                     const Comparison& by_default, Arithmetics arithmetics);

// "; declaring products=tf32 would admit it", or nothing.
std::string declaration_for(const Hearing& hearing, Pass pass,
                            const std::vector<const Choices*>& choices);

// Keeps the declaration that the old reason named.
void replace_reason(Verdict& verdict, std::string_view reason);

}  // namespace kerf
