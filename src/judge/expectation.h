#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/op.h"

namespace kerf {

// The stored floats that are acceptable for one element.
struct Allowed {
  double ideal;
  double low, high;  // low > high if no number is
  bool may_nan;
  float excess = 0;  // of the ideal value over that double, in its ULPs

  bool admits(double got) const { return std::isnan(got) ? may_nan : low <= got && got <= high; }
  // Whether it is exact, or its half-width is at most an eighth of its value or the smallest
  // normal. Beyond that a bound is blind.
  bool is_sharp(const FloatFormat& format) const {
    const double half_width = high / 2 - low / 2;
    return low >= high || (!may_nan && std::isfinite(half_width) &&
                           half_width <= std::max(std::abs(ideal) / 8, format.min_normal()));
  }
  bool is_open() const { return low == -kInfinity && high == kInfinity; }

  // The error of a finite float over the allowed error. At most 1 if it is admitted.
  double ratio(double got, const FloatFormat& format) const {
    if (got == ideal || !std::isfinite(got) || !std::isfinite(ideal) || low > high) return 0;
    // Halves, so that differences between extremes do not overflow.
    const double reach = got > ideal ? high / 2 - ideal / 2 : ideal / 2 - low / 2;
    const double allowed = std::max(reach, 0.0) + format.ulp(ideal) / 4;
    const double error = std::abs(got / 2 - ideal / 2);
    return std::min(error / std::max(allowed, kDouble.min_subnormal()), kDouble.max());
  }
};

struct AllowedIntegers {
  int64_t ideal, low, high;

  bool operator==(const AllowedIntegers&) const = default;
};

struct ExpectedTensor {
  DType dtype = DType::f32;
  Shape shape;
  Recycled<Allowed> floats;
  std::vector<AllowedIntegers> integers;
  Candidates one_of;  // if not empty, in place of the integers' intervals
  std::vector<RowTotal<double>> totals;
  Slices slices;

  // As for Allowed, whatever the kind of answer.
  bool admits(const Tensor& got, int64_t i) const {
    return has_intervals() ? floats[i].admits(got.real(i)) : admits_otherwise(got, i);
  }
  bool is_sharp(int64_t i) const {
    return has_intervals() ? floats[i].is_sharp(format_of(dtype)) : is_sharp_otherwise(i);
  }
  double ratio(double got, int64_t i) const {
    const bool listed = !one_of.empty() && floats[i].low < floats[i].high && !one_of.of(i).empty();
    return listed ? 0 : floats[i].ratio(got, format_of(dtype));
  }
  // The elements of a tie, as far as the first that repeats a position. None if none does.
  std::vector<int64_t> group_with_repeat(const Tensor& got) const;
  // "1 ± 6e-7", with "nan" before it if that is admitted too.
  std::vector<std::string> answers(int64_t i, bool as_range) const;
  std::string describe(int64_t i, bool as_range = false) const;

 private:
  bool has_intervals() const { return !floats.empty() && one_of.empty(); }
  bool admits_otherwise(const Tensor& got, int64_t i) const;
  bool is_sharp_otherwise(int64_t i) const;
};

struct Expectation {
  std::vector<ExpectedTensor> outputs;
  std::vector<ExpectedTensor> gradients;  // one per input, if they were asked for
  uint32_t consulted = 0;                 // a bit for each convention that had a say
};

// Describes the first element for which `narrow` admits something that `wide` does not, if any.
std::string first_outside(const Expectation& narrow, const Expectation& wide);

// In machine floats, with every allowance just under or just over its size; or in MPFR.
enum class Enclosure : uint8_t { inner, outer, exact };

// Runs the oracle on a case that has an answer.
Expectation expect(const Op& op, const Case& c, Model model, const Choices& choices,
                   Enclosure enclosure, bool gradients);

}  // namespace kerf
