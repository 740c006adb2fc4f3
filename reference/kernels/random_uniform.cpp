#include <cmath>

#include "kernels/random.h"

namespace reference {
namespace {

KerfStatus draw_uniform(KerfCall* call, Bounds bounds) {
  const DLDataType dtype = call->outputs[0].dtype;
  return fill_samples(call, [=](double unit) {
    // All the mass is at an infinite bound.
    if (std::isinf(bounds.low)) return bounds.low;
    if (std::isinf(bounds.high)) return bounds.high;
    const long double span = static_cast<long double>(bounds.high) - bounds.low;
    return round_into_range(dtype, static_cast<double>(bounds.low + (unit * span)), bounds);
  });
}

}  // namespace

Bounds bounds_of(const KerfCall* call) {
  return {.low = real_attr(call, "low"), .high = real_attr(call, "high")};
}

uint64_t Stream::bits() {
  uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

// Rounding gives each bound only half a cell, so the upper one's half goes to the lower.
double round_into_range(DLDataType dtype, double sample, Bounds bounds) {
  const double rounded = round_to(dtype, sample);
  return rounded == bounds.high && std::isfinite(rounded) ? bounds.low : rounded;
}

KerfStatus random_uniform_forward(KerfCall* call) {
  const Bounds bounds = bounds_of(call);
  if (std::isinf(bounds.low) && std::isinf(bounds.high)) {
    if (bounds.low != bounds.high) return refuse(call, "the bounds are opposite infinities");
  } else if (!(bounds.low < bounds.high)) {
    return refuse(call, "low must be less than high");
  }
  return draw_uniform(call, bounds);
}

const Offers kRandomUniformOffers(Kind::correct,
                                  {
                                      offer("random_uniform", nullptr, kFloats,
                                            random_uniform_forward, nullptr,
                                            "random_uniform.infinite_bounds=saturate"),
                                  });

}  // namespace reference
