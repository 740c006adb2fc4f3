#pragma once

#include "generate/hints.h"
#include "generate/patterns.h"
#include "generate/space.h"

// Changes to the numbers of a tensor.
namespace kerf {

// Elements in ascending order of value have consecutive ranks, and so have the two zeros.
int64_t rank_of(const Tensor& tensor, int64_t i);
void set_rank(Tensor& tensor, int64_t i, int64_t rank);
// Moves it by up to 2^scale ranks either way.
void nudge(Tensor& tensor, int64_t i, int64_t scale, Rng& rng);
// Up to the scale of a few binades.
int64_t random_scale(DType dtype, Rng& rng);

// Element `i` of a tensor of the case, which may take its new value from any of the case's.
void mutate_element(const Space& space, const Hints& hints, const Case& c, Tensor& tensor,
                    int64_t i, Rng& rng);
void mutate_lane(const Space& space, const Hints& hints, const Case& c, const Lane& lane, Rng& rng);
// Sets a whole tile of the lane, as a tiled kernel would cut it, to one value.
void mark_tile(const Lane& lane, uint64_t bits, Rng& rng);

}  // namespace kerf
