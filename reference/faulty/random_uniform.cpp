#include <cmath>

#include "kernels/random.h"

namespace reference::faulty {
namespace {

bool is_finite_range(Bounds bounds) {
  return std::isfinite(bounds.low) && std::isfinite(bounds.high) && bounds.low < bounds.high;
}

// low + u * (high - low) with no case for infinite bounds, where it meets inf - inf.
KerfStatus random_uniform_infinite_bounds(KerfCall* call) {
  const Bounds bounds = bounds_of(call);
  const DLDataType dtype = call->outputs[0].dtype;
  return fill_samples(call, [=](double unit) {
    return round_into_range(dtype, bounds.low + (unit * (bounds.high - bounds.low)), bounds);
  });
}

// Takes high - low in float, where it overflows for bounds that are each finite.
KerfStatus random_uniform_span_overflow(KerfCall* call) {
  const Bounds bounds = bounds_of(call);
  if (!is_finite_range(bounds)) return refuse(call, "the bounds must be finite and in order");
  const float span = static_cast<float>(bounds.high) - static_cast<float>(bounds.low);
  if (std::isfinite(span)) return random_uniform_forward(call);
  return fill_samples(call, [=](double unit) { return bounds.low + (unit * span); });
}

// Samples below the upper bound in a wider type, and then rounds to nearest, which can reach it.
KerfStatus random_uniform_rounds_up_to_high(KerfCall* call) {
  const Bounds bounds = bounds_of(call);
  if (!is_finite_range(bounds)) return refuse(call, "the bounds must be finite and in order");
  return fill_samples(
      call, [=](double unit) { return bounds.low + (unit * (bounds.high - bounds.low)); });
}

const Offers kRandomUniformOffers(Kind::faulty,
                                  {
                                      kernel("random_uniform_infinite_bounds", "random_uniform",
                                             "f32", random_uniform_infinite_bounds),
                                      kernel("random_uniform_span_overflow", "random_uniform",
                                             "f32", random_uniform_span_overflow),
                                      kernel("random_uniform_rounds_up_to_high", "random_uniform",
                                             "f16", random_uniform_rounds_up_to_high),
                                  });

}  // namespace
}  // namespace reference::faulty
