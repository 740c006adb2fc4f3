#include "numeric/long_product.h"
#include "ops/scans/scans.h"

namespace kerf::rows {
namespace {

// For each i, the sum over j ≥ i of dy[j] times the entries up to j but x[i]. That is the product
// before i times Horner's sum after it, which needs no division and so holds at zeros.
template <class R, class Function>
std::vector<Unbounded<R>> product_slopes(Line<R> x, Line<R> dy, Function value) {
  std::vector<Unbounded<R>> slopes(x.size);
  Unbounded<R> after(0), before;
  for (int64_t i = x.size - 1; i >= 0; --i) {
    slopes[i] = after + Unbounded<R>(value(dy[i]));
    after = slopes[i] * Unbounded<R>(value(x[i]));
  }
  for (int64_t i = 0; i < x.size; ++i) {
    slopes[i] = slopes[i] * before;
    before = before * Unbounded<R>(value(x[i]));
  }
  return slopes;
}

template <class R>
Bounds<R> cumprod_gradient(const Arithmetic<R>& m, Line<R> x, Line<R> dy) {
  if (!all_finite(x) || !all_finite(dy)) return no_derivative(x);
  using B = Bound<R>;
  const auto ideal = product_slopes(x, dy, [](const B& b) { return b.ideal; });
  const auto size = product_slopes(x, dy, [](const B& b) { return real::abs(b.ideal); });
  const auto reach = product_slopes(x, dy, [](const B& b) {
    return real::abs(b.ideal) + real::max(b.hi - b.ideal, b.ideal - b.lo);
  });
  LongProduct<R> all;
  for (int64_t i = 0; i < x.size; ++i) all *= {m, x[i]};

  // A term has up to n factors and goes through up to n additions. Kernels read a stored product,
  // multiply it by dy, and divide x[i] out.
  const R n = x.size, upstream = real::max(sum_of_magnitudes(dy), 1);
  const R error = real::min(2 * n * m.accumulator.u + m.storage.u + 5 * m.step.u, 100);
  const Unbounded<R> relative(real::expm1(error));
  const FloatFormat& range = m.working.format;
  const R limit = real::min(m.storage.max, m.accumulator.max);
  const bool overflows = m.model.overflow && all.peak(m) * upstream * real::exp(error) > limit;
  Bounds<R> dx(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    // What underflow loses, the other factors and the division then scale.
    R underflow = n * upstream * underflow_error(m, m.accumulator);
    if (m.model.overflow) {
      const R divisor = x[i].ideal == 0 ? R(1) : real::min(real::abs(x[i].ideal), 1);
      underflow = n * upstream * underflow_error(m, m.storage) * all.peak(m) / divisor;
    }
    const R cancelled = m.cancellation_in(ideal[i].saturated(range), size[i].saturated(range));
    const Unbounded<R> lost =
        (reach[i] - size[i]) + reach[i] * relative + Unbounded<R>(underflow + cancelled);
    dx[i] = {ideal[i].saturated(range), (ideal[i] - lost).saturated(range),
             (ideal[i] + lost).saturated(range)};
    if (overflows) dx[i] = B::anything(dx[i].ideal);
    // Terms that do not fit the dtype may be infinities of both signs. Within a rounding of the
    // largest number, they still fit.
    dx[i].may_nan |= size[i].saturated(range) > m.storage.max * (1 + m.storage.u);
  }
  return dx;
}

const Registration kCumProd(
    wrapping(scan({
        .name = "cumprod",
        .aliases = {"cumulative_prod", "cumproduct"},
        .summary = "y[i] = x[0] · ... · x[i] along each row, in any order",
        .notes = {{kNanClass, "a NaN makes the products that include it NaN, and no others"},
                  {kInfinities, "an infinity makes a product infinite, or NaN beside a zero"},
                  {kHuge, "a partial product that leaves the range is an `overflow` warning"}},
        .conform = keep_products_in_range,
    })),
    []<class R>(Evaluation<R>& e) {
      Scan<R>(e).forward(1, [&](Line<R> x) {
        LongProduct<R> product;
        return mapped(x,
                      [&](const Bound<R>& entry) { return (product *= {e.m, entry}).bound(e.m); });
      });
    },
    []<class R>(Evaluation<R>& e) {
      const Arithmetic<R> m = composite(e.m);
      Scan<R>(e).backward(
          [&](Line<R> x, Line<R> /*y*/, Line<R> dy) { return cumprod_gradient(m, x, dy); });
    });

}  // namespace
}  // namespace kerf::rows
