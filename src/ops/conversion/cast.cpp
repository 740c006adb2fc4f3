#include "ops/conversion/float8.h"
#include "ops/families.h"

namespace kerf {
namespace {

enum : uint8_t { kSource, kTo };

// The first is the default of `to`.
std::vector<DType> every_dtype() {
  std::vector<DType> dtypes(kNumDTypes);
  for (int i = 0; i < kNumDTypes; ++i) dtypes[i] = static_cast<DType>(i);
  return dtypes;
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  for (const DType dtype : every_dtype()) names.emplace_back(name_of(dtype));
  return names;
}

template <class R>
R whole(const R& x, const Choices& choices) {
  const R truncated = real::trunc(x), nearest = real::rint(x);
  return truncated != nearest && choices.is("cast.fraction", "nearest") ? nearest : truncated;
}

template <class R>
bool fits(DType dtype, const R& integer) {
  // Both limits are 0 or powers of two, which every real type holds.
  const double beyond = static_cast<double>(static_cast<uint64_t>(highest_integer(dtype)) + 1);
  return integer >= R(lowest_integer(dtype)) && integer < beyond;
}

template <class R>
Bound<R> float_to_integer(DType to, const Bound<R>& x, const Choices& choices) {
  Bound<R> y{whole(x.ideal, choices), whole(x.lo, choices), whole(x.hi, choices)};
  if (!x.may_nan && fits(to, y.lo) && fits(to, y.hi)) return y;
  if (!choices.is("cast.out_of_range", "saturate")) return Bound<R>::anything(y.ideal);
  if (x.only_nan()) return Bound<R>::exact(0);
  // A bound that is no point is clamped when it is stored.
  Bound<R> saturated = y;
  if (y.hi > 0 && !fits(to, y.hi)) saturated = {y.ideal, real::min(y.lo, 0x1p63), kInfinity};
  if (y.lo < 0 && !fits(to, y.lo)) {
    saturated = {y.ideal, -kInfinity, real::max(saturated.hi, -0x1p63)};
  }
  return x.may_nan ? saturated.joined(Bound<R>::exact(0)) : saturated;
}

// NaN is true.
template <class R>
Bound<R> to_boolean(const Bound<R>& x) {
  return {R(x.ideal == 0 ? 0 : 1), R(x.contains(0) ? 0 : 1), R(x.is(0) ? 0 : 1)};
}

template <class R>
R towards_zero(const FloatFormat& format, const R& x) {
  const double nearest = real::round_to(format, x);
  if (!(std::abs(nearest) > real::abs(x))) return nearest;
  return nearest > 0 ? format.below(nearest) : format.above(nearest);
}

// Processors convert to and from f32 and f64, so other conversions go through those. That rounds
// twice, and moves a result only if the first rounding lands on a tie of the second.
template <class R>
Bound<R> to_float(DType to, const Bound<R>& x, const Choices& choices) {
  if (x.only_nan()) return x;
  const FloatFormat& format = format_of(to);
  if (choices.is("cast.rounding", "truncate")) {
    return {towards_zero(format, x.ideal), towards_zero(format, x.lo), towards_zero(format, x.hi),
            x.may_nan};
  }
  Bound<R> y = x;
  for (const FloatFormat* stage : {&kDouble, &kSingle}) {
    if (stage->precision <= format.precision) break;
    y = y.joined({y.ideal, real::round_to(*stage, y.lo), real::round_to(*stage, y.hi)});
  }
  return fitted_to(to, y, choices);
}

template <class R>
Bound<R> converted(DType from, DType to, const Bound<R>& x, const Choices& choices) {
  if (is_float(to)) return to_float(to, x, choices);
  if (to == DType::boolean) return to_boolean(x);
  // An integer wraps when it is stored.
  return is_float(from) ? float_to_integer(to, x, choices) : x;
}

Validity cast_validity(const Case& c, const Choices& choices) {
  const auto to = static_cast<DType>(c.operands[kTo].integer(0));
  if (!is_float(c.dtype) || is_float(to) || to == DType::boolean) return {};
  const Tensor& x = c.operands[kSource];
  for (int64_t i = 0; i < x.size(); ++i) {
    if (fits(to, whole(x.real(i), choices))) continue;
    if (choices.is("cast.out_of_range", "saturate")) break;
    return {Demand::optional, "out-of-range",
            "a float that the integer cannot hold may become anything, but not its neighbours"};
  }
  return {};
}

// The edges of every integer, and every narrower float's ties and edges.
std::vector<double> cast_thresholds(const FloatFormat& /*source*/) {
  std::vector<double> points = {1.5, 2.5, 128, 129, 256, 0x1p32};
  for (const FloatFormat& format : {kFloat8E4M3, kFloat8E5M2, kHalf, kBrainFloat, kSingle}) {
    const double u = format.roundoff(), tiny = format.min_subnormal();
    points.insert(points.end(),
                  {1 + u, 1 + 3 * u, 2 - u, tiny / 2, 1.5 * tiny, format.min_normal() - tiny / 2,
                   format.max() + format.ulp(format.max()) / 2});
  }
  return points;
}

const Registration kCast(
    elementwise({
        .name = "cast",
        .aliases = {"astype", "convert_element_type"},
        .summary = "y = x in the dtype `to`: a float is the nearest one, an integer drops the "
                   "fraction or wraps around, and a bool is x != 0",
        .dtypes = every_dtype(),
        .attributes = {{.name = "to", .role = Role::mode, .names = dtype_names()}},
        .outputs = {{.name = "y", .dims = {"n"}, .typed_by = "to"}},
        .selects = true,
        .conventions =
            {float8_overflow_convention(),
             {"cast.rounding",
              {"nearest", "truncate"},
              1,
              "whether a float result is the nearest one, ties to even, or the next towards zero"},
             {"cast.fraction",
              {"truncate", "nearest"},
              1,
              "whether a float becomes the next integer towards zero, or the nearest"},
             {"cast.out_of_range",
              {"any", "saturate"},
              1,
              "whether a float that the integer cannot hold gives anything, or the nearest "
              "integer, and 0 for NaN"}},
        .notes = {{kInfinities | kHuge,
                   "beyond a float's range the result is infinite; 8-bit floats may saturate"},
                  {kSubnormal | kTiny, "small numbers round to subnormals, and are true"}},
        .thresholds = cast_thresholds,
        .validity = cast_validity,
    }),
    []<class R>(Evaluation<R>& e) {
      map_elements(e, [&](const Bound<R>& x) {
        return converted(e.in[kSource].dtype, e.out[0].dtype, x, e.choices);
      });
    });

}  // namespace
}  // namespace kerf
