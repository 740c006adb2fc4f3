#pragma once

#include <utility>

#include "numeric/arithmetic.h"

// The members of Arithmetic, for the files that compile them.
namespace kerf {

template <class R>
bool reaches_infinity(const Bound<R>& x) {
  return real::isinf(x.magnitude());
}

// The hull of the numbers among four corners, which is empty if all four are NaN.
template <class R>
Bound<R> hull(const R& ideal, const R& a, const R& b, const R& c, const R& d, bool may_nan) {
  const R top = kInfinity, bottom = -kInfinity;
  return {ideal, real::min(real::min(real::min(top, a), b), real::min(real::min(top, c), d)),
          real::max(real::max(real::max(bottom, a), b), real::max(real::max(bottom, c), d)),
          may_nan};
}

template <class R>
Arithmetic<R>::Arithmetic(const Model& of)
    : model(of),
      storage(format_of(of.storage), of.scale),
      working(of.working_format(), of.scale),
      step(of.step_format(), of.scale),
      accumulator(of.accumulator_format(), of.scale) {}

template <class R>
Bound<R> Arithmetic<R>::widened(const B& x, const R& relative, const R& absolute) {
  // An infinite end gives NaN here, and so stays.
  const R lo = real::min(x.lo, x.lo - (real::abs(x.lo) * relative + absolute));
  const R hi = real::max(x.hi, x.hi + (real::abs(x.hi) * relative + absolute));
  return {x.ideal, real::if_less(x.lo, 0, lo, real::max(lo, 0)),
          real::if_less(0, x.hi, hi, real::min(hi, 0)), x.may_nan};
}

template <class R>
Bound<R> Arithmetic<R>::settled(const B& x, const Grid<R>& grid) const {
  B result = model.flush ? or_flushed(x, grid.min_normal) : x;
  if (model.overflow) {
    result.hi = real::if_less(grid.max, x.hi, R(kInfinity), result.hi);
    result.lo = real::if_less(x.lo, -grid.max, R(-kInfinity), result.lo);
  }
  return result;
}

template <class R>
Bound<R> Arithmetic<R>::rounded(const B& x, int times) const {
  const R error = step.u * times;
  // error·(1 + error) is at least (1 + u)^times - 1.
  return settled(widened(x, times == 1 ? error : error * (1 + error), step.tiny * times / 2), step);
}

template <class R>
Bound<R> Arithmetic<R>::perturbed(const B& x) const {
  // A zero keeps its sign, on which 1 / x depends.
  return model.conditioning && !x.is(0) ? widened(x, step.u * (2 + step.u), 0) : x;
}

template <class R>
Bound<R> Arithmetic<R>::as_factor(const B& x) const {
  // It may be rounded at another scale, as attention's weights are before they are normalised.
  if (model.narrow_factors && !(x.is_point() && stored(x).is_point()))
    return widened(stored(x), storage.u, storage.tiny / 2);
  if (model.storage != DType::f32 || model.factor_error == 0 || x.is(0)) return x;
  const R error = R(model.factor_error) * model.scale;
  return widened(x, error, error * storage.min_normal);
}

template <class R>
Bound<R> Arithmetic<R>::stored(const B& x) const {
  if (x.only_nan() || !is_float(model.storage)) return x;
  const B nearest{x.ideal, real::round_to(storage.format, x.lo),
                  real::round_to(storage.format, x.hi)};
  return flushed(x.joined(nearest));
}

template <class R>
Bound<R> Arithmetic<R>::add(const B& a, const B& b) const {
  if (a.only_nan() || b.only_nan()) return B::nan();
  const bool opposed = real::max(real::min(a.hi, -b.lo), real::min(-a.lo, b.hi)) == kInfinity;
  B sum{a.ideal + b.ideal, real::min(R(kInfinity), a.lo + b.lo),
        real::max(R(-kInfinity), a.hi + b.hi), a.may_nan || b.may_nan || opposed};
  if (a.is(0) || b.is(0)) return sum;
  if (model.cancellation > 0 && sum.is_finite() && (a.ideal < 0) != (b.ideal < 0)) {
    const R lost = cancellation_error(real::abs(a.ideal), real::abs(b.ideal));
    sum.lo -= lost;
    sum.hi += lost;
  }
  return settled(widened(sum, step.u, 0), step);  // a sum that underflows is exact
}

template <class R>
Bound<R> Arithmetic<R>::exact_product(const B& a, const B& b) {
  if (a.only_nan() || b.only_nan()) return B::nan();
  const bool zero_times_infinity =
      (reaches_infinity(b) && a.contains(0)) || (reaches_infinity(a) && b.contains(0));
  B product = hull<R>(a.ideal * b.ideal, a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi,
                      a.may_nan || b.may_nan || zero_times_infinity);
  // Zero times the whole line: every corner is NaN, and everything between is zero.
  if (product.only_nan() && (a.lo < a.hi || b.lo < b.hi)) return product.joined(B::exact(0));
  return product;
}

template <class R>
Bound<R> Arithmetic<R>::exact_quotient(const B& a, const B& b) {
  if (a.only_nan() || b.only_nan()) return B::nan();
  const R ideal = a.ideal / b.ideal;
  const bool may_nan = a.may_nan || b.may_nan || (a.contains(0) && b.contains(0)) ||
                       (reaches_infinity(a) && reaches_infinity(b));
  if (real::min(-b.lo, b.hi) > 0) {
    if (a.lo == 0 && a.hi == 0) return {ideal, 0, 0, may_nan};
    return {ideal, -kInfinity, kInfinity, may_nan};
  }
  // A zero at the end of an interval has the sign of the rest of it.
  const R lo = b.lo == 0 && b.hi > 0 ? R(0.0) : b.lo;
  const R hi = b.hi == 0 && b.lo < 0 ? R(-0.0) : b.hi;
  return hull<R>(ideal, a.lo / lo, a.lo / hi, a.hi / lo, a.hi / hi, may_nan);
}

template <class R>
Bound<R> Arithmetic<R>::div(const B& a, const B& b) const {
  B quotient = rounded(exact_quotient(a, b), 2);
  if (model.approximate) quotient = widened(quotient, function_relative_error(), 0);
  if (b.magnitude() * step.min_normal > 1 && a.is_finite() && b.is_finite()) {
    // The reciprocal is subnormal, so its error is absolute.
    const R lost = model.flush ? step.min_normal : step.tiny / 2;
    quotient = widened(quotient, 0, a.magnitude() * lost);
  }
  return quotient;
}

template <class R>
Bound<R> Arithmetic<R>::mul(const B& a, const B& b, const B& c) const {
  const B in_order = mul(mul(a, b), c);
  // The orders differ only near the ends of the range, and the inner screen may leave out a sliver.
  if (model.scale < 1 && in_order.is_finite()) {
    const R x = a.magnitude(), y = b.magnitude(), z = c.magnitude();
    const R least = real::min(x * y, real::min(x * z, y * z));
    const R most = real::max(x * y, real::max(x * z, y * z));
    // A factor of 0 gives 0, whatever underflows beside it.
    const R lowest = real::if_less(0, real::min(x, real::min(y, z)), least, step.max);
    if (lowest > step.min_normal * 0x1p24 && most < step.max / 2) return in_order;
  }
  return in_order.joined(mul(mul(a, c), b)).joined(mul(mul(b, c), a));
}

template <class R>
R Arithmetic<R>::function_relative_error() const {
  // An ULP is at most two roundoffs. A 16-bit step gets one ULP of its own on top.
  const R narrowing = step.format == working.format ? R(0) : 2 * step.u;
  return 2 * model.function_ulps * working.u + narrowing;
}

template <class R>
R Arithmetic<R>::function_absolute_error(Tail tail) const {
  R error = model.function_ulps * working.tiny;
  if (step.format != working.format) error += step.tiny;
  if (model.tail && tail == Tail::absolute) error += 2 * model.function_ulps * working.u;
  return error;
}

template <class R>
Bound<R> Arithmetic<R>::with_function_error(const B& y, bool finite_argument) const {
  const R top = y.magnitude();
  // The allowance jumps at powers of two, so a screen leans to its side by more than its own error.
  const double lean = 1 + (model.scale - 1) * 0x1p-40;
  if (step.format == working.format && top >= working.min_normal * lean &&
      top * lean <= working.max && real::min(real::abs(y.lo), real::abs(y.hi)) * 2 > top) {
    // Within a factor of two the ULP itself is known, which is up to twice as sharp.
    const R ulps = real::ulp(working.format, top * lean) * model.function_ulps;
    return settled(widened(y, 0, ulps * model.scale), step);
  }
  B result = widened(y, function_relative_error(), 0);
  // A limit of zero, such as exp(-inf), is exact: masks rely on it.
  if (finite_argument) {
    const R absolute = function_absolute_error(Tail::relative);
    const bool underflowed = y.lo == 0 && y.hi == 0;
    result = underflowed ? B{y.ideal, 0, absolute, y.may_nan} : widened(result, 0, absolute);
  }
  return settled(result, step);
}

template <class R>
Bound<R> Arithmetic<R>::function(const B& x, R (*f)(const R&), Tail tail,
                                 double domain_start) const {
  if (x.only_nan() || x.hi < domain_start) return B::nan();
  B y{f(x.ideal), 0, 0, x.may_nan || x.lo < domain_start};
  y.lo = x.lo == x.ideal && !y.may_nan ? y.ideal : f(real::max(x.lo, domain_start));
  y.hi = x.hi == x.ideal ? y.ideal : f(x.hi);
  if (y.lo > y.hi) std::swap(y.lo, y.hi);
  B result = with_function_error(y, real::isfinite(x.lo) || real::isfinite(x.hi));
  if (!model.tail || tail == Tail::relative) return result;
  const R absolute = function_absolute_error(tail);
  return result.joined({y.ideal, y.lo - absolute, y.hi + absolute});
}

}  // namespace kerf
