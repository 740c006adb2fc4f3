#pragma once

#include <optional>
#include <vector>

#include "judge/checks.h"

namespace kerf {

// Along a separable dimension of a call in the plain form: one slice of each set in which the
// inputs and the results are all the same, by a 64-bit hash. Nothing if most slices differ.
std::optional<std::vector<int64_t>> distinct_slices(const CheckContext& context, int dim);

// Of such a call: a hash for each run of `length` slices of the batch, which also covers all that
// those slices share.
std::vector<uint64_t> hashes_of_runs(const CheckContext& context, int64_t length);

}  // namespace kerf
