#pragma once

#include <array>
#include <optional>
#include <span>

#include "judge/expectation.h"

// The oracle's answers for a block of consecutive floats, from those for a few of them.
namespace kerf {

constexpr size_t kNodes = 8;
// Where in a block of this size to ask.
std::array<int64_t, kNodes> nodes_of(int64_t size);

// The ideal results, within 2^-12 ULP.
struct Curve {
  std::array<double, 5> coefficients;  // of the powers of the position in the block
  double ulp;                          // the same throughout

  double at(double position) const;
  // Nothing unless a polynomial through five of the nodes meets the other three.
  static std::optional<Curve> through(int64_t size, std::span<const Allowed> nodes,
                                      const FloatFormat& format);
};

// Whether the nodes all have one answer that is not a finite number.
bool is_flat(std::span<const Allowed> nodes);

// What the nodes' bounds say of the results between them. `error` is the result less the curve.
class Envelope {
 public:
  Envelope(std::span<const Allowed> nodes, const std::optional<Curve>& curve);

  // Between these two lies what only the oracle can decide.
  bool admits(double got, double error) const;
  bool refuses(double got, double error) const;
  bool admits_errors(double least, double most) const {
    return least >= -sure_down_ && most <= sure_up_;
  }

 private:
  bool all_may_nan_ = true, any_may_nan_ = false;
  double common_low_ = -kInfinity, common_high_ = kInfinity;
  bool flat_;
  double sure_down_ = kInfinity, sure_up_ = kInfinity;
  double most_down_ = 0, most_up_ = 0;
};

}  // namespace kerf
