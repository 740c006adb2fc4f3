// Samplers as they are usually written: from few random bits, and in the dtype's own precision.
#include "kernels/random.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>

namespace reference::honest {
namespace {

// Arithmetic in a float dtype.
struct Native {
  DLDataType dtype;

  double operator()(double value) const { return round_to(dtype, value); }
  [[nodiscard]] int fraction_bits() const {
    if (dtype.bits == 16) return dtype.code == kDLBfloat ? 7 : 10;
    return dtype.bits == 32 ? 23 : 52;
  }
  // Random fraction bits under the exponent of 1, less 1.
  double unit(Stream& stream) const {
    return std::ldexp(static_cast<double>(stream.bits() >> (64 - fraction_bits())),
                      -fraction_bits());
  }
  [[nodiscard]] double truncated(double value) const {
    if (value == 0) return value;
    const int exponent = std::ilogb(value) - fraction_bits();
    return (*this)(std::ldexp(std::trunc(std::ldexp(value, -exponent)), exponent));
  }
};

// `sample` takes the bounds and a stream. What rounds out of the range becomes `low`.
KerfStatus uniform(KerfCall* call, Stream& stream, auto sample) {
  const Bounds bounds = bounds_of(call);
  const Native in{call->outputs[0].dtype};
  if (!(bounds.low < bounds.high) || !std::isfinite(in(bounds.high - bounds.low)))
    return refuse(call, "the width must be finite and above 0");
  return fill_with(call, [&] {
    const double y = in(sample(bounds, in, stream));
    return y >= bounds.low && y < bounds.high ? y : bounds.low;
  });
}

double scaled_fraction(Bounds bounds, Native in, Stream& stream) {
  return bounds.low + in(in.unit(stream) * in(bounds.high - bounds.low));
}

KerfStatus uniform_fraction_bits(KerfCall* call) {
  Stream stream(call->seed);
  return uniform(call, stream, scaled_fraction);
}

KerfStatus uniform_own_state(KerfCall* call) {
  static Stream stream(std::random_device{}());
  return uniform(call, stream, scaled_fraction);
}

// Gives the same samples on every call, from 15 bits each.
KerfStatus uniform_truncated_lerp(KerfCall* call) {
  Stream stream(12345);
  return uniform(call, stream, [](Bounds bounds, Native in, Stream& from) {
    const double t = static_cast<double>(from.bits() >> 49) / 32768;
    return in.truncated(((1 - t) * bounds.low) + (t * bounds.high));
  });
}

KerfStatus scaled_normal(KerfCall* call, auto standard) {
  const Native in{call->outputs[0].dtype};
  const double mean = real_attr(call, "mean");
  const double std = real_attr(call, "std");
  return fill_with(call, [&] { return mean + in(std * in(standard())); });
}

// Both samples of each pair, with every step rounded.
KerfStatus normal_box_muller(KerfCall* call) {
  const Native in{call->outputs[0].dtype};
  Stream stream(call->seed);
  double radius = 0;
  double angle = 0;
  bool second = true;
  return scaled_normal(call, [&] {
    second = !second;
    if (second) return radius * in(std::sin(angle));
    radius = in(std::sqrt(-2 * in(std::log(1 - in.unit(stream)))));
    angle = in(in(2 * std::numbers::pi) * in.unit(stream));
    return radius * in(std::cos(angle));
  });
}

KerfStatus normal_standard_library(KerfCall* call) {
  std::mt19937 engine(call->seed);
  std::normal_distribution<float> normal;
  return scaled_normal(call, [&] { return normal(engine); });
}

// The z that a standard normal sample exceeds with this chance, by Newton's method on the
// logarithm.
double upper_quantile(double chance) {
  if (chance > 0.5) return -upper_quantile(1 - chance);
  double z = std::sqrt(-2 * std::log(2 * chance));
  for (int step = 0; step < 4; ++step) {
    const double tail = std::erfc(z / std::numbers::sqrt2) / 2;
    const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    z += std::log(tail / chance) * tail / density;
  }
  return z;
}

KerfStatus normal_inverse_cdf(KerfCall* call) {
  const Native in{call->outputs[0].dtype};
  Stream stream(call->seed);
  const double least = std::ldexp(1, -in.fraction_bits() - 1);
  return scaled_normal(call, [&] { return upper_quantile(std::max(in.unit(stream), least)); });
}

// Marsaglia and Tsang's ziggurat of 128 layers.
KerfStatus normal_ziggurat(KerfCall* call) {
  constexpr double kTail = 3.442619855899;
  constexpr double kArea = 9.91256303526217e-3;
  const auto density = [](double z) { return std::exp(-z * z / 2); };
  static const auto widths = [&] {
    std::array<double, 129> x = {kArea / density(kTail), kTail};
    for (size_t i = 2; i < 128; ++i)
      x[i] = std::sqrt(-2 * std::log((kArea / x[i - 1]) + density(x[i - 1])));
    return x;
  }();
  Stream stream(call->seed);
  return scaled_normal(call, [&] {
    for (;;) {
      const size_t layer = stream.bits() % 128;
      const double z = ((2 * stream.unit()) - 1) * widths[layer];
      if (std::abs(z) < widths[layer + 1]) return z;
      while (layer == 0) {
        const double beyond = -std::log1p(-stream.unit()) / kTail;
        if (stream.unit() < density(beyond)) return std::copysign(kTail + beyond, z);
      }
      if (std::lerp(density(widths[layer]), density(widths[layer + 1]), stream.unit()) < density(z))
        return z;
    }
  });
}

// Inverts the tail's own chance, which does not round to 1.
KerfStatus truncated_normal_inverse_cdf(KerfCall* call) {
  const Native in{call->outputs[0].dtype};
  const Bounds bounds = bounds_of(call);
  const double mean = real_attr(call, "mean");
  const double std = real_attr(call, "std");
  const double side = bounds.high < mean ? -1 : 1;
  const auto tail = [&](double x) {
    return std::erfc(side * ((x / std) - (mean / std)) / std::numbers::sqrt2) / 2;
  };
  const double from = tail(bounds.low);
  const double to = tail(bounds.high);
  if (!(std::abs(from - to) > 1e-250)) return KERF_UNSUPPORTED;
  Stream stream(call->seed);
  return fill_with(call, [&] {
    const double unit = (static_cast<double>(stream.bits() >> 40) + 0.5) * 0x1p-24;
    const double z = in(side * upper_quantile(std::lerp(from, to, unit)));
    return std::max(bounds.low, std::min(mean + in(std * z), bounds.high));
  });
}

// `below` takes a width and a stream.
KerfStatus integers(KerfCall* call, auto below) {
  const int64_t low = kerf_attr(call, "low")->integer;
  const int64_t high = kerf_attr(call, "high")->integer;
  if (low >= high) return refuse(call, "low must be less than high");
  const auto first = static_cast<uint64_t>(low);
  Stream stream(call->seed);
  const Output<int64_t> y(call->outputs[0]);
  for (int64_t& sample : y.all())
    sample = static_cast<int64_t>(first + below(static_cast<uint64_t>(high) - first, stream));
  return KERF_OK;
}

// From as few bits as keep the bias small.
KerfStatus int_remainder(KerfCall* call) {
  return integers(call, [](uint64_t width, Stream& stream) {
    return (width <= 512 ? stream.bits() >> 49 : stream.bits()) % width;
  });
}

KerfStatus int_masked_rejection(KerfCall* call) {
  return integers(call, [](uint64_t width, Stream& stream) {
    for (;;) {
      const uint64_t bits = stream.bits() >> std::countl_zero(width);
      if (bits < width) return bits;
    }
  });
}

template <class Real>
KerfStatus gumbel_max(KerfCall* call) {
  const Input<Real> logits(call->inputs[0]);
  const Output<int64_t> y(call->outputs[0]);
  if (logits.cols() == 0) return refuse(call, "there are no classes");
  Stream stream(call->seed);
  std::vector<Real> scores(logits.cols());
  for (size_t i = 0; i < y.size(); ++i) {
    for (size_t k = 0; k < scores.size(); ++k) {
      const Real unit = (static_cast<Real>(stream.bits() >> 41) + Real{0.5}) * Real{0x1p-23};
      scores[k] = logits.row(i / y.cols())[k] - std::log(-std::log(unit));
    }
    y[i] = std::max_element(scores.begin(), scores.end()) - scores.begin();
  }
  return KERF_OK;
}

// A running sum of weights that have been rounded to the dtype.
template <class Real>
KerfStatus running_sum(KerfCall* call) {
  const Native in{call->inputs[0].dtype};
  const Input<Real> logits(call->inputs[0]);
  const Output<int64_t> y(call->outputs[0]);
  if (logits.cols() == 0) return refuse(call, "there are no classes");
  Stream stream(call->seed);
  std::vector<Real> sums(logits.cols());
  for (size_t r = 0; r < logits.rows(); ++r) {
    const auto row = logits.row(r);
    const Real largest = *std::max_element(row.begin(), row.end());
    Real total = 0;
    for (size_t k = 0; k < row.size(); ++k)
      sums[k] = total += static_cast<Real>(in(std::exp(in(row[k] - largest))));
    for (int64_t& sample : y.row(r)) {
      const Real mark = static_cast<Real>(1 - in.unit(stream)) * total;
      sample = std::lower_bound(sums.begin(), sums.end(), mark) - sums.begin();
    }
  }
  return KERF_OK;
}

KerfStatus categorical_gumbel_max(KerfCall* call) {
  return dispatch(call, gumbel_max<float>, gumbel_max<double>);
}

KerfStatus categorical_running_sum(KerfCall* call) {
  return dispatch(call, running_sum<float>, running_sum<double>);
}

const Offers kOffers(
    Kind::honest,
    {
        kernel("random_uniform_fraction_bits", "random_uniform", kFloats, uniform_fraction_bits),
        kernel("random_uniform_own_state", "random_uniform", kFloats, uniform_own_state),
        kernel("random_uniform_truncated_lerp", "random_uniform", kFloats, uniform_truncated_lerp),
        kernel("random_normal_box_muller", "random_normal", kFloats, normal_box_muller),
        kernel("random_normal_standard_library", "random_normal", kFloats, normal_standard_library),
        kernel("random_normal_inverse_cdf", "random_normal", kFloats, normal_inverse_cdf),
        kernel("random_normal_ziggurat", "random_normal", kFloats, normal_ziggurat),
        kernel("random_truncated_normal_inverse_cdf", "random_truncated_normal", kFloats,
               truncated_normal_inverse_cdf),
        kernel("random_int_remainder", "random_int", "i8,u8,i32", int_remainder),
        kernel("random_int_masked_rejection", "random_int", "i8,u8,i32,i64", int_masked_rejection),
        kernel("categorical_gumbel_max", "categorical", kFloats, categorical_gumbel_max),
        kernel("categorical_running_sum", "categorical", kFloats, categorical_running_sum),
    });

}  // namespace
}  // namespace reference::honest
