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
};

struct AllowedIntegers {
  int64_t ideal, low, high;

  bool operator==(const AllowedIntegers&) const = default;
};

struct ExpectedTensor {
  DType dtype = DType::f32;
  Shape shape;
  std::vector<Allowed> floats;
  std::vector<AllowedIntegers> integers;
  Candidates one_of;  // if not empty, in place of the integers' intervals
  std::vector<RowTotal<double>> totals;
  Slices slices;

  bool admits(const Tensor& got, int64_t i) const;
  // Whether the element is exact, or its half-width is at most an eighth of its value or the
  // smallest normal. Beyond that a bound is blind.
  bool is_sharp(int64_t i) const;
  // The error of a finite float over the allowed error. At most 1 if it is admitted.
  double ratio(double got, int64_t i) const;
  // "1 ± 6e-7"
  std::string describe(int64_t i, bool as_range = false) const;
};

struct Expectation {
  std::vector<ExpectedTensor> outputs;
  std::vector<ExpectedTensor> gradients;  // one per input, if they were asked for
  uint32_t consulted = 0;                 // a bit for each convention that had a say
};

// Describes the first element for which `narrow` admits something that `wide` does not, if any.
std::string first_outside(const Expectation& narrow, const Expectation& wide);

// In machine floats, with every allowance just under or just over its size; or in MPFR.
enum class Arithmetics : uint8_t { inner, outer, exact };

// Runs the oracle on a case that has an answer.
Expectation expect(const Op& op, const Case& c, Model model, const Choices& choices,
                   Arithmetics arithmetics, bool gradients);

}  // namespace kerf
