#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/random.h"

namespace reference {
namespace {

// Robert's rejection samplers: the proposal suits the range, so that few are rejected.
double standard_truncated(double a, double b, Stream& stream) {
  if (b < 0) return -standard_truncated(-b, -a, stream);
  const double peak = std::max(a, 0.0);
  for (;;) {
    double z = 0;
    double log_chance = 0;
    if ((b - a) * std::max(peak, 1.0) <= 2) {
      z = a + ((b - a) * stream.unit());
      log_chance = (peak - z) * (peak + z) / 2;
    } else if (a < 1) {
      z = standard_normal(stream);
    } else {
      z = a - (std::log1p(-stream.unit()) / a);
      log_chance = -(z - a) * (z - a) / 2;
    }
    if (a <= z && z <= b && stream.unit() < std::exp(log_chance)) return z;
  }
}

KerfStatus random_normal(KerfCall* call) {
  const long double mean = real_attr(call, "mean");
  const long double std = real_attr(call, "std");
  Stream stream(call->seed);
  return fill_with(call, [&] { return mean + (std * standard_normal(stream)); });
}

KerfStatus random_truncated_normal(KerfCall* call) {
  const long double mean = real_attr(call, "mean");
  const long double std = real_attr(call, "std");
  const Bounds bounds = bounds_of(call);
  const auto a = static_cast<double>((bounds.low - mean) / std);
  const auto b = static_cast<double>((bounds.high - mean) / std);
  const bool within_reach = a <= 0x1p21 && b >= -0x1p21;
  if (!(std > 0 && bounds.low < bounds.high && within_reach))
    return refuse(call, "the range holds no samples");
  Stream stream(call->seed);
  return fill_with(call, [&] {
    const auto sample = static_cast<double>(mean + (std * standard_truncated(a, b, stream)));
    return std::clamp(sample, bounds.low, bounds.high);
  });
}

KerfStatus random_int(KerfCall* call) {
  const int64_t low = kerf_attr(call, "low")->integer;
  const int64_t high = kerf_attr(call, "high")->integer;
  if (low >= high) return refuse(call, "low must be less than high");
  const uint64_t width = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const uint64_t surplus = -width % width;  // 2^64 modulo the width
  Stream stream(call->seed);
  const Output<int64_t> y(call->outputs[0]);
  for (int64_t& sample : y.all()) {
    uint64_t bits = stream.bits();
    while (bits < surplus) bits = stream.bits();
    sample = static_cast<int64_t>(static_cast<uint64_t>(low) + (bits % width));
  }
  return KERF_OK;
}

template <class Real>
KerfStatus draw_classes(KerfCall* call) {
  const Input<Real> logits(call->inputs[0]);
  const Output<int64_t> y(call->outputs[0]);
  if (logits.cols() == 0) return refuse(call, "there are no classes");
  Stream stream(call->seed);
  std::vector<double> cumulative(logits.cols());
  for (size_t r = 0; r < logits.rows(); ++r) {
    const auto row = logits.row(r);
    const double largest = *std::max_element(row.begin(), row.end());
    double total = 0;
    for (size_t k = 0; k < row.size(); ++k) cumulative[k] = total += std::exp(row[k] - largest);
    for (int64_t& sample : y.row(r)) {
      sample = std::upper_bound(cumulative.begin(), cumulative.end(), stream.unit() * total) -
               cumulative.begin();
    }
  }
  return KERF_OK;
}

KerfStatus categorical(KerfCall* call) {
  return dispatch(call, draw_classes<float>, draw_classes<double>);
}

const Offers kSamplersOffers(Kind::correct,
                             {
                                 offer("random_normal", nullptr, kFloats, random_normal),
                                 offer("random_truncated_normal", nullptr, kFloats,
                                       random_truncated_normal),
                                 offer("random_int", nullptr, "i8,u8,i32,i64", random_int),
                                 offer("categorical", "1:1", kFloats, categorical),
                             });

}  // namespace

double standard_normal(Stream& stream) {
  const double radius = std::sqrt(-2 * std::log1p(-stream.unit()));
  return radius * std::cos(2 * std::numbers::pi * stream.unit());
}

}  // namespace reference
