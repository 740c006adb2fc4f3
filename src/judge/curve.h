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

  template <class R>
  R at(const R& t) const {
    const std::array<double, 5>& c = coefficients;
    return (c[0] + c[1] * t) + t * t * (c[2] + t * (c[3] + t * c[4]));
  }
  // Nothing unless a polynomial through five of the nodes meets the other three.
  static std::optional<Curve> through(int64_t size, std::span<const Allowed> nodes,
                                      const FloatFormat& format);
};

// Finds how far results lie above a curve, or with a `side` of -1 below it. Their sum shows a NaN.
struct FurthestFrom {
  static constexpr size_t kSums = 1;
  const Curve& curve;
  double start, side;

  template <class R>
  void operator()(Totals<R, kSums>& totals, const R& got, const R& i) const {
    const R error = side * (got - curve.at(start + i));
    totals[0] += error;
    totals.keep_largest(error);
  }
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
