#pragma once

#include <span>

#include "judge/checks.h"

// Verdicts on each element of a call of a unary op, where a search needs only one for the call.
namespace kerf {

struct Grades {
  struct Failures {
    int64_t count = 0;
    int64_t first = INT64_MAX, last = -1;
  };

  std::array<Failures, 2> failures;  // by Severity
  // A failing element for each severity and each kind of result: a number, an infinity or NaN.
  std::array<std::optional<int64_t>, 6> examples;
  int64_t sharp = 0;
  // Of the finite results. It may start at what is to be beaten.
  double worst_ulps = -1;
  int64_t worst_element = -1;
  double worst_ratio = 0;

  void add_failure(Severity severity, int64_t element, double got) {
    const size_t kind = std::isfinite(got) ? 0 : std::isinf(got) ? 1 : 2;
    std::optional<int64_t>& example = examples[2 * kind + static_cast<size_t>(severity)];
    if (!example) example = element;
    Failures& of = failures[static_cast<size_t>(severity)];
    of = {of.count + 1, std::min(of.first, element), std::max(of.last, element)};
  }
  void add_error(double ulps, int64_t element) {
    if (ulps <= worst_ulps) return;
    worst_ulps = ulps;
    worst_element = element;
  }
};

// The error of a result in ULPs of the ideal one. Negative unless both are finite in the format,
// and something is asked.
double error_in_ulps(double got, const Allowed& allowed, const FloatFormat& format);

// A call's case with just these elements.
Case only_elements(const Case& c, std::span<const int64_t> elements);

// Asks the oracle about each of these elements.
void grade_each(const CheckContext& context, std::span<const int64_t> elements, Grades& grades);

// Likewise for the first `count`, which are consecutive floats of one binade. Where the oracle's
// answers at a few of them lie on a smooth curve, it holds those between against that curve.
void grade_consecutive(const CheckContext& context, int64_t count, Grades& grades);

}  // namespace kerf
