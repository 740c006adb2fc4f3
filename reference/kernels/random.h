#pragma once

#include <kerf/plugin.h>

#include "kernels/calls.h"

namespace reference {

struct Bounds {
  double low;
  double high;
};

Bounds bounds_of(const KerfCall* call);

inline double real_attr(const KerfCall* call, const char* name) {
  return kerf_attr(call, name)->real;
}

// Steele, Lea and Flood's SplitMix64.
class Stream {
 public:
  explicit Stream(uint64_t seed) : state_(seed) {}

  uint64_t bits();
  // Uniform in [0, 1).
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

 private:
  uint64_t state_;
};

double standard_normal(Stream& stream);

// Rounds a sample to `dtype` and keeps it below the upper bound.
double round_into_range(DLDataType dtype, double sample, Bounds bounds);

// Fills the output, of any float dtype, with what `draw` gives.
KerfStatus fill_with(KerfCall* call, auto draw) {
  const auto fill = [&]<class Real>(const Output<Real>& y) {
    for (Real& sample : y.all()) sample = static_cast<Real>(draw());
  };
  const DLTensor& y = call->outputs[0];
  y.dtype.bits == 64 ? fill(Output<double>(y)) : fill(Output<float>(y));
  return KERF_OK;
}

// Likewise with `transform` of each unit sample.
KerfStatus fill_samples(KerfCall* call, auto transform) {
  Stream stream(call->seed);
  return fill_with(call, [&] { return transform(stream.unit()); });
}

KerfStatus random_uniform_forward(KerfCall* call);

}  // namespace reference
