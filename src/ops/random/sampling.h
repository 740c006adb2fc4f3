#pragma once

#include <algorithm>

#include "ops/families.h"
#include "signature/distribution.h"

// What the random ops share. docs/bounds/random.md derives the allowances.
namespace kerf::sampling {

// n samples, from parameters that are attributes. `n` goes before those, and `seed` after.
inline Signature sampler(Signature signature) {
  signature.attributes.insert(signature.attributes.begin(),
                              {.name = "n", .role = Role::size, .values = {16}});
  signature.attributes.push_back({.name = "seed", .role = Role::seed, .values = {0}});
  if (signature.outputs.empty()) signature.outputs = {{"y", {"n"}}};
  signature.samples = true;
  return signature;
}

// The gap between the uniform numbers that a sampler starts from: those that fill a 16-bit
// significand, or else those of a 15-bit rand().
inline double uniform_step(DType dtype) {
  return std::max(2 * format_of(dtype).roundoff(), 0x1p-15);
}

// Where a range is cut, as fractions of it: evenly, and then ever closer to its ends.
inline const std::vector<double>& cut_fractions() {
  static const std::vector<double> fractions = [] {
    std::vector<double> all = {0x1p-10, 0x1p-7, 1 - 0x1p-7, 1 - 0x1p-10};
    for (int i = 1; i < 32; ++i) all.push_back(i / 32.0);
    std::sort(all.begin(), all.end());
    return all;
  }();
  return fractions;
}

// Of a range that is not empty.
inline Validity range_validity(double low, double high, const FloatFormat& format) {
  if (std::max(std::abs(low), std::abs(high)) >= format.min_normal()) return {};
  return {Demand::compute_or_refuse, "", "a range that flushing makes empty may be refused"};
}

// Adds a quantile, unless rounding has put it where the last one is.
inline void add_quantile(SampleLaw& law, long double at, double ideal, double least, double most) {
  if (!law.quantiles.empty() && at <= law.quantiles.back().at) return;
  law.quantiles.push_back(
      {at, ideal, std::max(least - law.coarseness, 0.0), std::min(most + law.coarseness, 1.0)});
}

}  // namespace kerf::sampling
