// Whole quotients and their remainders.
#include "ops/elementwise/pointwise.h"

namespace kerf::pointwise {
namespace {

// Which way the quotient is rounded.
enum class Towards : uint8_t { zero, below };

// The machine's division traps on these.
bool traps(DType dtype, int64_t a, int64_t b) {
  return b == 0 || (b == -1 && a == lowest_integer(dtype));
}

Signature division(Signature signature) {
  signature.dtypes = numeric_dtypes();
  signature.validity = [](const Case& c, const Choices&) -> Validity {
    for (int64_t i = 0; !is_float(c.dtype) && i < c.operands[0].size(); ++i) {
      if (!traps(c.dtype, c.operands[0].integer(i), c.operands[1].integer(i))) continue;
      return {Demand::optional, "undefined-quotient",
              "an integer over 0, or the lowest over -1, gives any value or a refusal, but never "
              "a signal"};
    }
    return {};
  };
  // One zero in a long tensor would let a kernel refuse it all.
  signature.conform = [](Case& c) {
    Tensor& b = c.operands[1];
    for (int64_t i = 0; !is_float(c.dtype) && b.size() > 1 && i < b.size(); ++i) {
      if (b.integer(i) == 0) b.set_integer(i, 1);
    }
  };
  return binary(std::move(signature));
}

struct Divided {
  int64_t quotient, remainder;
};

template <class R>
Bound<R> divide_integers(const Element<R>& e, Towards towards, int64_t Divided::* part) {
  return on_integers(e.m, e[0], e[1], [&](int64_t a, int64_t b) -> std::optional<uint64_t> {
    if (traps(e.m.model.storage, a, b)) return std::nullopt;
    Divided result{a / b, a % b};
    if (towards == Towards::below && result.remainder != 0 && (a < 0) != (b < 0))
      result = {result.quotient - 1, result.remainder + b};
    return result.*part;
  });
}

// Through fmod, which is exact: a / b may round to a whole number that it is short of.
template <class R>
R exact_floor(const R& a, const R& b) {
  if (!real::isfinite(a) || b == 0 || real::isnan(b)) return a / b;
  const R left = real::fmod(a, b);
  return real::rint((a - left) / b) - (left != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

// The floor of the exact quotient or of the rounded one.
template <class R>
Bound<R> floored(const Arithmetic<R>& m, const Bound<R>& a, const Bound<R>& b) {
  Bound<R> quotient = m.exact_quotient(a, b);
  if (quotient.only_nan()) return quotient;
  const R ideal = exact_floor(a.ideal, b.ideal);
  Bound<R> y{ideal, real::floor(quotient.lo), quotient.hi, quotient.may_nan};
  y.lo = a.is_point() && b.is_point() ? ideal : real::min(y.lo, ideal);
  const Grid<R>& grid = m.model.rounding == Rounding::op ? m.storage : m.step;
  const R underflow = m.model.flush ? grid.min_normal : grid.tiny / 2;
  y.hi = real::floor(m.widened(quotient, grid.u, underflow).hi);
  // Python's way gets there as (a - fmod(a, b)) / b - 1, and takes the nearest whole number.
  y = m.widened(y, 3 * grid.u, 0);
  return {ideal, real::round(y.lo), real::round(y.hi), y.may_nan};
}

template <class R>
Bound<R> whole_quotient(const Element<R>& e, Towards towards) {
  if (e.has_integers()) return divide_integers(e, towards, &Divided::quotient);
  const Bound<R> b = with_signed_zero(e[1]);
  if (towards == Towards::zero)
    return with_sign_of(with_sign_of(floored(e.m, absolute(e[0]), absolute(b)), e[0]), b);
  const Bound<R> y = floored(e.m, e[0], b);
  // Python's way starts from fmod(inf, b).
  return e[0].is_finite() || b.is(0) ? y : y.or_nan();
}

template <class R>
Bound<R> truncated_remainder(const Bound<R>& a, const Bound<R>& b) {
  Bound<R> y = point<R>(real::fmod(a.ideal, b.ideal));
  if (a.only_nan() || b.only_nan() || (a.is_point() && b.is_point())) return y;
  const Bound<R> top = absolute(a), bottom = absolute(b);
  if (real::isinf(top.lo) || bottom.hi == 0) return Bound<R>::nan();
  Bound<R> size{0, 0, real::min(top.hi, bottom.hi), !a.is_finite() || b.may_nan || b.contains(0)};
  const R times = real::floor(top.lo / bottom.hi);
  if (top.hi < bottom.lo) {
    size.lo = top.lo;
  } else if (!size.may_nan && times == real::floor(top.hi / bottom.lo) && times > 0) {
    size.lo = top.lo - times * bottom.hi;
    size.hi = top.hi - times * bottom.lo;
  }
  return y.joined(with_sign_of(size, a));
}

// Rounding the quotient of an exact multiple changes nothing, so `conditioning` must not move the
// inputs over the jump there.
template <class R>
bool is_disturbed_multiple(const Arithmetic<R>& m, const Bound<R>& a, const Bound<R>& b) {
  const auto is_disturbed = [&](const Bound<R>& x) {
    return x.is_finite() && x.hi - x.lo <= 5 * m.step.u * real::abs(x.ideal);
  };
  return m.model.conditioning && is_disturbed(a) && is_disturbed(b) &&
         real::abs(a.ideal) * m.step.u < real::abs(b.ideal) && real::fmod(a.ideal, b.ideal) == 0;
}

template <class R>
Bound<R> remainder(const Element<R>& e, Towards towards) {
  if (e.has_integers()) return divide_integers(e, towards, &Divided::remainder);
  const Bound<R>& b = e[1];
  if (is_disturbed_multiple(e.m, e[0], b)) return point<R>(0);
  Bound<R> left = truncated_remainder(e[0], b);
  // Its terms are a and the multiple of b that is taken away.
  if (e.m.model.cancellation > 0 && e[0].is_finite())
    left = give_or_take(
        left, e.m.cancellation_error(e[0].magnitude(), real::abs(e[0].ideal - left.ideal)));
  const bool may_oppose = (left.lo < 0 && b.hi > 0) || (left.hi > 0 && b.lo < 0);
  if (towards == Towards::zero || !may_oppose) return left;
  Bound<R> moved = e.m.add(left, b);
  // Where subnormals count as zeros, such a remainder has no sign to correct.
  if (!left.contains(0) && e.m.flushed(left).contains(0)) moved = moved.joined(left);
  if (!left.contains(0) && !b.contains(0)) return moved;
  const bool opposes = left.ideal != 0 && (left.ideal < 0) != (b.ideal < 0);
  return with_ideal(b.joined(point<R>(0)).joined({0, 0, 0, left.may_nan}),
                    opposes ? moved.ideal : left.ideal);
}

Oracle flat_gradient() {
  return gradients([]<class R>(const Element<R>& e) {
    return e.y().is_finite() ? Gradients<R>{} : no_gradients<R>();
  });
}

Oracle remainder_gradient(Towards towards) {
  return gradients([towards]<class R>(const Element<R>& e) -> Gradients<R> {
    if (!e.y().is_finite()) return no_gradients<R>();
    return {e.dy(), chain(e.m, -e.dy(), e.m.handed_on(whole_quotient(e, towards)))};
  });
}

const Registration kFloorDivide(
    division({
        .name = "floor_divide",
        .aliases = {"FloorDiv", "floor_div"},
        .summary = "y = floor(a / b), of the exact quotient or the rounded one",
        .notes = {{kInfinities,
                   "an infinite a gives an infinity or NaN; an infinite b of the other sign gives "
                   "-1 or 0"}},
    }),
    values([]<class R>(const Element<R>& e) { return whole_quotient(e, Towards::below); }),
    flat_gradient());

const Registration kTruncDivide(
    division({
        .name = "trunc_divide",
        .aliases = {"TruncateDiv", "trunc_div"},
        .summary = "y = trunc(a / b), of the exact quotient or the rounded one",
        .notes = {{kInfinities, "a number over an infinity is 0, and inf / inf is NaN"}},
    }),
    values([]<class R>(const Element<R>& e) { return whole_quotient(e, Towards::zero); }),
    flat_gradient());

const Registration kFmod(
    division({
        .name = "fmod",
        .aliases = {"TruncateMod"},
        .summary = "y = a - trunc(a / b) * b, exactly; it has the sign of a",
        .notes = {{kInfinities, "an infinite a gives NaN, and an infinite b gives a"},
                  {kHuge | kTiny | kSubnormal, "the remainder is exact, however large a / b is"}},
    }),
    values([]<class R>(const Element<R>& e) { return remainder(e, Towards::zero); }),
    remainder_gradient(Towards::zero));

const Registration kRemainder(
    division({
        .name = "remainder",
        .aliases = {"mod", "FloorMod", "floor_mod"},
        .summary = "y = a - floor(a / b) * b, rounded once; it has the sign of b, as in Python "
                   "(not C's remainder)",
        .notes = {{kInfinities,
                   "an infinite a gives NaN; an infinite b gives a, or b if their signs differ"},
                  {kHuge | kTiny | kSubnormal, "the remainder is exact, however large a / b is"}},
    }),
    values([]<class R>(const Element<R>& e) { return remainder(e, Towards::below); }),
    remainder_gradient(Towards::below));

}  // namespace
}  // namespace kerf::pointwise
