#pragma once

#include "judge/checks.h"

// A vectorised first look at the results of a few common ops. Its bounds lie inside the oracle's,
// so what it clears the oracle would too. It condemns nothing: the rest goes to the oracle.
namespace kerf {

// What a glance is given, for one call whose results have the right shape and dtype.
struct Glimpse {
  const Case& c;
  const Tensor& y;
  Slices rows;  // of the first input
  const Arithmetic<double>& m;
  const Choices& choices;
  bool excuses_overflow;  // the kernel is known to earn that warning
};

struct Glance {
  bool cleared = false;
  bool excused = false;  // some of it only by the `overflow` model
  // Both are close to what the oracle would find.
  int64_t sharp_elements = 0;
  double worst_ratio = 0;
};

// Clears nothing unless the op has a glance, and the call is a forward pass of 16- or 32-bit
// floats.
Glance glance_at(const CheckContext& context, const Choices& choices, bool excuses_overflow);

Glance glance_at_softmax(const Glimpse& glimpse);
Glance glance_at_sum(const Glimpse& glimpse);
Glance glance_at_layer_norm(const Glimpse& glimpse);
Glance glance_at_matmul(const Glimpse& glimpse);

}  // namespace kerf
