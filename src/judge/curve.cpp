#include "judge/curve.h"

namespace kerf {
namespace {

constexpr double kTolerance = 0x1p-12;

}  // namespace

// The first five lie near Chebyshev's points. Each has another remainder by 8, so that a staircase
// does not pass for a line.
std::array<int64_t, kNodes> nodes_of(int64_t size) {
  const auto near = [size](int64_t sixteenths, int64_t remainder) {
    return size * sixteenths / 16 / 8 * 8 + remainder;
  };
  return {0, near(2, 5), near(8, 2), near(13, 6), size - 1, near(1, 1), near(5, 4), near(11, 3)};
}

std::optional<Curve> Curve::through(int64_t size, std::span<const Allowed> nodes,
                                    const FloatFormat& format) {
  Curve curve{.ulp = format.ulp(nodes[0].ideal)};
  for (const Allowed& node : nodes) {
    if (!std::isfinite(format.round(node.ideal)) || format.ulp(node.ideal) != curve.ulp ||
        node.ideal * nodes[0].ideal < 0 || !(node.low > -kInfinity && node.high < kInfinity) ||
        node.low > node.high) {
      return std::nullopt;
    }
  }
  const std::array<int64_t, kNodes> positions = nodes_of(size);
  // Newton's divided differences, which are then multiplied out.
  std::array<double, 5>& c = curve.coefficients;
  for (size_t i = 0; i < c.size(); ++i) c[i] = nodes[i].ideal;
  for (size_t order = 1; order < c.size(); ++order) {
    for (size_t i = c.size() - 1; i >= order; --i)
      c[i] = (c[i] - c[i - 1]) / static_cast<double>(positions[i] - positions[i - order]);
  }
  for (size_t node = c.size() - 1; node-- > 0;) {
    for (size_t i = node; i + 1 < c.size(); ++i)
      c[i] -= static_cast<double>(positions[node]) * c[i + 1];
  }
  for (size_t i = 0; i < kNodes; ++i) {
    const double residue = curve.at(static_cast<double>(positions[i])) - nodes[i].ideal;
    if (std::abs(residue) > kTolerance / 4 * curve.ulp) return std::nullopt;
  }
  return curve;
}

bool is_flat(std::span<const Allowed> nodes) {
  return std::all_of(nodes.begin(), nodes.end(), [&](const Allowed& node) {
    return std::isinf(node.low) && std::isinf(node.high) && node.low == nodes[0].low &&
           node.high == nodes[0].high && node.may_nan == nodes[0].may_nan;
  });
}

Envelope::Envelope(std::span<const Allowed> nodes, const std::optional<Curve>& curve)
    : flat_(is_flat(nodes)) {
  for (const Allowed& node : nodes) {
    all_may_nan_ &= node.may_nan;
    any_may_nan_ |= node.may_nan;
    common_low_ = std::max(common_low_, node.low);
    common_high_ = std::min(common_high_, node.high);
    sure_down_ = std::min(sure_down_, node.ideal - node.low);
    sure_up_ = std::min(sure_up_, node.high - node.ideal);
    most_down_ = std::max(most_down_, node.ideal - node.low);
    most_up_ = std::max(most_up_, node.high - node.ideal);
  }
  if (!curve) {
    sure_down_ = sure_up_ = -kInfinity;
    most_down_ = most_up_ = kInfinity;
    return;
  }
  // The nodes' bounds were rounded, a claim's inwards by up to an ULP. The result that is nearest
  // to the ideal always passes.
  for (double* sure : {&sure_down_, &sure_up_})
    *sure = std::max(0.9 * *sure - 0.5 * curve->ulp, (0.5 - kTolerance) * curve->ulp);
  for (double* most : {&most_down_, &most_up_}) *most = 1.1 * *most + 1.5 * curve->ulp;
}

bool Envelope::admits(double got, double error) const {
  if (std::isnan(got)) return all_may_nan_;
  return (common_low_ <= got && got <= common_high_) || admits_errors(error, error);
}

bool Envelope::refuses(double got, double error) const {
  if (std::isnan(got)) return !any_may_nan_;
  return flat_ ? !admits(got, error) : error < -most_down_ || error > most_up_;
}

}  // namespace kerf
