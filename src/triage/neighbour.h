#pragma once

#include <cstdint>
#include <vector>

#include "generate/space.h"

// The cases and values next to a given one.
namespace kerf {

// A fault that needs a longer axis than this is one of sizes.
constexpr int64_t kLongestTrivial = 2;

using Positions = std::vector<int64_t>;

// [0, size) without [from, to).
Positions all_but(int64_t size, int64_t from, int64_t to);

// Where slices are dropped or repeated. A fault may sit at the start of an axis, at its end or in
// its middle, and each stays in its place under one of these.
enum class Cut : uint8_t { end, start, before_last, both_ends, middle };
constexpr Cut kCuts[] = {Cut::end, Cut::start, Cut::before_last, Cut::both_ends, Cut::middle};

// The slices that make an axis of `size` into one of `length`, for take_tied().
Positions resizing(int64_t size, int64_t length, Cut cut);

// Like take(), but an axis whose size follows from this one, and equals it, keeps the same slices.
Case take_tied(const Op& op, const Case& c, int dim, const Positions& positions);

// A longer case, whose new values are 1.
Case padded(const Op& op, const Case& c, int dim, int64_t length);

// A case in the plain form without one slice, whose values are added to an earlier one's.
Case merged(const Op& op, const Case& c, int dim, int64_t into, int64_t from);

// Whether one size alone can become `length`. A case may not grow beyond the space's limits.
bool allows_length(const Space& space, const Sizes& sizes, int dim, int64_t length);

// Values that may well pass where this one fails, the nearest first.
std::vector<double> nearby_values(double value, DType dtype);

// Only the `large` engine and the longest sums go beyond this.
bool is_large(const Op& op, const Case& c);

// The effort of judging a case, in units of a small one.
double probe_cost(const Op& op, const Case& c);

}  // namespace kerf
