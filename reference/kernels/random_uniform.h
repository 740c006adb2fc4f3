#pragma once

#include <kerf/plugin.h>

#include "kernels/calls.h"

namespace reference {

struct Bounds {
  double low;
  double high;
};

Bounds bounds_of(const KerfCall* call);

// Draw number `index` of the stream `seed`, uniform in [0, 1).
double unit_sample(uint64_t seed, uint64_t index);

// Rounds a sample to `dtype` and keeps it below the upper bound.
double round_into_range(DLDataType dtype, double sample, Bounds bounds);

// Fills the output with `transform` of each unit sample.
template <class Real>
KerfStatus fill_samples(KerfCall* call, auto transform) {
  const Output<Real> y(call->outputs[0]);
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = static_cast<Real>(transform(unit_sample(call->seed, i)));
  }
  return KERF_OK;
}

KerfStatus random_uniform_forward(KerfCall* call);

}  // namespace reference
