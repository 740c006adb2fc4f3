#pragma once

#include "triage/shrinking.h"

// Each pass attempts one kind of change on the best calls so far.
namespace kerf {

// A longer axis or tensor is changed only in runs.
constexpr int64_t kMostPieces = 16;

// In shrink_sizes.cpp.
void drop_earlier_calls(Shrinking& s);
// The upstream gradients, and tensors in an unusual place.
void drop_extras(Shrinking& s, size_t call);
void simplify_form(Shrinking& s, size_t call);
void shorten_axes(Shrinking& s, size_t call);
// Only if one call is left.
void shorten_with_other_values(Shrinking& s, size_t call);

// Bisects each length of a large case, for which the effort of the other passes is too little.
void cut_to_thresholds(Shrinking& s);

// In shrink_values.cpp.
// Likewise leaves a large case few runs of equal numbers, which keeps its file small.
void flatten_large_tensors(Shrinking& s);
void simplify_operands(Shrinking& s, size_t call);
void simplify_output_grads(Shrinking& s, size_t call);
// All at once, for failures that depend on how they relate.
void transform_inputs(Shrinking& s, size_t call);

}  // namespace kerf
