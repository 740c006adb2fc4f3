#pragma once

#include "numeric/functions.h"
#include "numeric/loops.h"
#include "ops/evaluation.h"

// Steps that oracles of several families take for each element.
namespace kerf::steps {

struct Sum {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& a, const Bound<R>& b) const {
    return m.add(a, b);
  }
};

struct Difference {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& a, const Bound<R>& b) const {
    return m.sub(a, b);
  }
};

struct Product {
  bool is_handed_on = false;

  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& a, const Bound<R>& b) const {
    const Bound<R> product = m.mul(a, b);
    return is_handed_on ? m.handed_on(product) : product;
  }
};

struct Stored {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& x) const {
    return m.stored(x);
  }
};

// What one step of a formula gives to the next.
struct HandOn {
  bool is_computed;

  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& x) const {
    const Bound<R> y = m.handed_on(m.settled(x, m.step));
    return is_computed ? m.perturbed(y) : y;
  }
};

// dy · slope, wherever y is a number.
struct Chain {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& dy, const Bound<R>& slope,
                      const Bound<R>& y) const {
    // A kernel may get the slope from another library function, squared at worst: 1 / cosh(x)².
    const Bound<R> dx = chain(m, dy, m.widened(slope, 2 * m.function_relative_error(), 0));
    return y.is_finite() ? dx : Bound<R>::anything(y.may_nan ? y.ideal : dx.ideal);
  }
};

// The ends of probabilities, and those that are subnormal.
struct AddShare {
  enum : uint8_t { kLow, kHigh, kSubnormal, kSums };
  template <class R>
  void operator()(Totals<R, kSums>& totals, const Bound<R>& p, const R& min_normal) const {
    totals[kLow] += p.lo;
    totals[kHigh] += p.hi;
    totals[kSubnormal] += real::if_less(p.ideal, min_normal, p.ideal, 0);
  }
};

// y · (dy - weighted), rounded once more for kernels that multiply out the bracket.
struct SoftmaxGradient {
  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& y, const Bound<R>& dy,
                      const Bound<R>& weighted) const {
    return m.rounded(m.mul(y, m.sub(dy, weighted)));
  }
};

// dy - p · total, where kernels also take exp(y) for p.
template <class S>
struct LogSoftmaxGradient {
  S jacobian_error, magnitudes;

  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& p, const Bound<R>& y,
                      const Bound<R>& dy, const Bound<R>& total) const {
    const Bound<R> weight = m.handed_on(p.joined(exp(m, y)));
    return give_or_take(m.sub(dy, m.mul(weight, total)),
                        jacobian_error * (dy.magnitude() + weight.hi * magnitudes));
  }
};

// deviation · dy · scale, where the deviation may be off by `residue`.
template <class S>
struct SpreadGradient {
  S residue, underflow;

  template <class R>
  Bound<R> operator()(const Arithmetic<R>& m, const Bound<R>& deviation, const Bound<R>& dy,
                      const Bound<R>& scale) const {
    const Bound<R> moved{deviation.ideal, deviation.lo - residue, deviation.hi + residue,
                         deviation.may_nan};
    const Bound<R> dx = m.rounded(m.mul(moved, dy, scale), 3);
    if (!dx.is_finite()) return Bound<R>::anything(dx.ideal);
    return {dx.ideal, dx.lo - underflow, dx.hi + underflow};
  }
};

}  // namespace kerf::steps
