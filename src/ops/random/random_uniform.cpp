#include "ops/families.h"

namespace kerf {
namespace {

enum : uint8_t { kCount, kLow, kHigh, kSeed };

// Under `saturate`, bounds that reach just one of the infinities give that infinity. 0 otherwise.
double saturation(double low, double high, const Choices& choices) {
  const bool down = low == -kInfinity && high < kInfinity;
  const bool up = high == kInfinity && low > -kInfinity;
  if (!(down || up) || !choices.is("random_uniform.infinite_bounds", "saturate")) return 0;
  return up ? kInfinity : -kInfinity;
}

Validity bounds_validity(const Case& c, const Choices& choices) {
  const double low = c.operands[kLow].real(0), high = c.operands[kHigh].real(0);
  if (saturation(low, high, choices) != 0) {
    return {Demand::compute, "",
            "under infinite_bounds=saturate, an infinite bound is every sample"};
  }
  if (!(low < high)) return {Demand::nothing, "empty-range", "no number lies in [low, high)"};
  if (std::isinf(low) || std::isinf(high)) {
    return {
        Demand::compute_or_refuse, "",
        "infinite bounds may be refused; otherwise samples lie in [low, high), and are not NaN"};
  }
  if (high - low > format_of(c.dtype).max() || std::isinf(high - low)) {
    // A kind of its own: high - low = inf is another fault than a sample that rounds up to high.
    return {Demand::compute_or_refuse, "width-overflow",
            "a width that overflows may be refused; otherwise samples lie in [low, high)"};
  }
  return {};
}

template <class R>
Bound<R> sample_range(const Evaluation<R>& e) {
  const auto low = static_cast<double>(e.in[kLow][0].ideal);
  const auto high = static_cast<double>(e.in[kHigh][0].ideal);
  if (const double infinity = saturation(low, high, e.choices); infinity != 0) {
    return Bound<R>::exact(infinity);
  }
  const bool reaches_high = high == kInfinity && e.m.model.limit;
  Bound<R> range{low / 2 + high / 2, low, reaches_high ? high : e.m.storage.format.below(high)};
  // A bound that is flushed moves the range with it.
  if (!e.in[kLow][0].is_point()) range = range.joined(e.in[kLow][0]);
  if (!e.in[kHigh][0].is_point()) range = range.joined(Bound<R>::exact(0));
  if (!real::isfinite(range.ideal)) range.ideal = real::max(real::min(R(0), range.hi), range.lo);
  return range;
}

const Registration kRandomUniform(
    {
        .name = "random_uniform",
        .aliases = {"RandomUniform", "uniform"},
        .formula = "n samples from [low, high); kerf judges their range, not their distribution",
        .attributes = {{.name = "n", .role = Role::size, .values = {16}},
                       {.name = "low", .values = {0}},
                       {.name = "high", .values = {1}},
                       {.name = "seed", .role = Role::seed, .values = {0}}},
        .outputs = {{"y", {"n"}}},
        .samples = true,
        .conventions =
            {{"random_uniform.infinite_bounds",
              {"range", "saturate"},
              1,
              "with an infinite bound, samples stay in [low, high) or equal that bound"}},
        .notes = {{kPositiveInfinity, "a sample equal to high = inf is a `limit` warning"},
                  {kHuge, "finite bounds give finite samples, however far apart they are"}},
        .validity = bounds_validity,
    },
    []<class R>(Evaluation<R>& e) { e.out[0].values.assign(e.out[0].size(), sample_range(e)); });

}  // namespace
}  // namespace kerf
