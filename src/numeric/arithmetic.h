#pragma once

#include "numeric/bound.h"
#include "numeric/model.h"

namespace kerf {

// A float format's constants in the oracle's real type.
template <class R>
struct Grid {
  Grid(const FloatFormat& of, double scale)
      : format(of),
        u(R(of.roundoff()) * scale),
        tiny(R(of.min_subnormal()) * scale),
        min_normal(of.min_normal()),
        max(of.max()) {}

  FloatFormat format;
  R u;     // the largest relative error of one rounding
  R tiny;  // twice the largest absolute error of one rounding below min_normal
  R min_normal;
  R max;
};

// Whether approximations of a function are commonly accurate only absolutely near its zeros.
enum class Tail : uint8_t { relative, absolute };

// Interval arithmetic in which every step also grows by what the model lets a kernel lose.
template <class R>
class Arithmetic {
 public:
  using B = Bound<R>;

  explicit Arithmetic(const Model& of);

  Model model;
  Grid<R> storage, working, step, accumulator;

  // A stored number as the kernel may read it, and a result just before it is stored.
  B flushed(const B& x) const { return model.flush ? or_flushed(x, storage.min_normal) : x; }
  // An input that the kernel may disturb before it uses it.
  B perturbed(const B& x) const;
  // A value that may have been through memory.
  B stored(const B& x) const;
  // What one op of a composite hands to the next.
  B handed_on(const B& x) const { return model.rounding == Rounding::once ? x : stored(x); }
  // A factor of a matrix product, as a unit of reduced precision reads it.
  B as_factor(const B& x) const;
  // A constant that the kernel holds rounded.
  B constant(const R& value) const { return rounded(B::exact(value)); }

  B add(const B& a, const B& b) const;
  B sub(const B& a, const B& b) const { return add(a, -b); }
  B mul(const B& a, const B& b) const { return rounded(exact_product(a, b)); }
  // Two roundings, for kernels that multiply by the reciprocal.
  B div(const B& a, const B& b) const;
  // a·b·c in any order.
  B mul(const B& a, const B& b, const B& c) const;

  // A library function that is monotonic from `domain_start` up, and NaN below it.
  B function(const B& x, R (*f)(const R&), Tail tail, double domain_start = -kInfinity) const;
  // A library function's error: relative, and absolute where the result is near zero.
  R function_relative_error() const;
  R function_absolute_error(Tail tail) const;

  // For a sum whose positive and negative terms add up to these magnitudes.
  R cancellation_error(const R& positive, const R& negative) const {
    return model.cancellation == 0 ? R(0) : 2 * model.cancellation * real::min(positive, negative);
  }
  // The same, from the sum itself and that of its terms' magnitudes.
  R cancellation_in(const R& sum, const R& magnitudes) const {
    return model.cancellation * real::max(magnitudes - real::abs(sum), 0);
  }

  B rounded(const B& x, int times = 1) const;
  // Applies the flush and overflow allowances to an intermediate result.
  B settled(const B& x, const Grid<R>& grid) const;

  // Grows by relative·|x| + absolute, though never across zero, which rounding does not cross.
  static B widened(const B& x, const R& relative, const R& absolute);
  static B exact_product(const B& a, const B& b);
  static B exact_quotient(const B& a, const B& b);

 private:
  B with_function_error(const B& y, bool finite_argument) const;
};

#define KERF_DECLARE(R) extern template class Arithmetic<R>;
KERF_FOR_EACH_REAL(KERF_DECLARE)
#undef KERF_DECLARE

}  // namespace kerf
