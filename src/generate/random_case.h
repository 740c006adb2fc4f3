#pragma once

#include "generate/patterns.h"
#include "generate/rng.h"
#include "generate/space.h"

namespace kerf {

// Mostly short, often at the edge of a tile, now and then as long as the space allows.
int64_t random_length(const Space& space, Rng& rng);
Fill random_fill(const Space& space, DType dtype, Rng& rng);
// Puts an edge value, or one near it, somewhere in a lane.
void sprinkle(const Space& space, const Lane& lane, Rng& rng);

// Fits the space's limits if anything does, but need not be sendable.
Case random_case(const Space& space, Rng& rng);

}  // namespace kerf
