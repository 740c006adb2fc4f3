#include "numeric/prefix_sums.h"
#include "ops/scans/scans.h"

namespace kerf::rows {
namespace {

const Registration kCumSum(
    wrapping(scan({
        .name = "cumsum",
        .aliases = {"cumulative_sum", "prefix_sum"},
        .summary = "y[i] = x[0] + ... + x[i] along each row, in any order",
        .is_running_sum = true,
        .notes = {{kNanClass, "a NaN makes the sums that include it NaN, and no others"},
                  {kInfinities,
                   "infinities of one sign give that infinity, and of both signs NaN"}},
    })),
    []<class R>(Evaluation<R>& e) {
      Scan<R>(e).forward(0, [&](Line<R> x) { return prefix_sums(e.m, x); });
    },
    []<class R>(Evaluation<R>& e) {
      Scan<R>(e).backward([&](Line<R> /*x*/, Line<R> /*y*/, Line<R> dy) {
        Bounds<R> dx = prefix_sums(e.m, reversed(dy));
        std::reverse(dx.begin(), dx.end());
        return dx;
      });
    });

// dx[i] = Σ dy[j] · exp(x[i] - y[j]) over j ≥ i. Kernels read the stored y, and may add up in log
// space, as exp(x + a reverse logcumsumexp of log|dy| - y) for each sign of dy.
template <class R>
Bounds<R> log_sum_gradient(const Arithmetic<R>& m, Line<R> x, Line<R> y, Line<R> dy) {
  Bounds<R> dx = no_derivative(x);
  std::vector<RunningLogSum<R>> sums(x.size);
  for (int64_t i = 0; i < x.size; ++i) {
    if (x[i].may_nan || x[i].hi == kInfinity) return dx;
    if (i > 0) sums[i] = sums[i - 1];
    sums[i].add(x[i].ideal);
  }
  const auto share_of = [&](const R& exponent, int64_t j) {
    return real::exp(exponent - sums[j].max) / (1 + sums[j].others);
  };
  // Sums over j of dy[j] · exp(y[i] - y[j]): signed, in magnitude, and of the terms' errors.
  R total = 0, size = 0, error = 0, upstream = 0;
  for (int64_t i = x.size - 1; i >= 0 && y[i].is_finite(); --i) {
    const R decay = i + 1 < x.size ? (1 + sums[i].others) * share_of(sums[i].max, i + 1) : R(0);
    const R weight = dy[i].magnitude();
    const R logs = y[i].magnitude() + (weight > 0 ? real::abs(real::log(weight)) : R(0));
    // What cancels in the logarithm is no term of the gradient.
    const R width = real::max(y[i].hi - y[i].lo - 2 * m.model.cancellation, 0);
    const R radius = width + R(i + 3) * log_sum_step_error(m, logs) +
                     m.function_relative_error() * (logs - y[i].magnitude());
    // An exponent that is this uncertain leaves nothing to ask of the entries up to here.
    if (weight > 0 && radius > 16) break;
    total = total * decay + dy[i].ideal;
    size = size * decay + weight;
    error =
        error * decay + (weight > 0 ? weight * real::expm1(radius) : R(0)) + (dy[i].hi - dy[i].lo);
    upstream += weight;
    const R share = share_of(x[i].ideal, i);
    R lost = (upstream + R(x.size)) *
             (m.function_absolute_error(Tail::absolute) + underflow_error(m, m.step));
    if (share * size > 0) {
      // The last exponent is rounded at its own size.
      const R last = 3 * m.step.u * (real::abs(real::log(share * size)) + 1) + (x[i].hi - x[i].lo);
      lost += share * (error + (size + error) * real::expm1(real::min(last, 16)));
    }
    lost += share * m.cancellation_in(total, size);
    dx[i] = {share * total, share * total - lost, share * total + lost};
  }
  return dx;
}

const Registration kLogCumSumExp(
    scan({
        .name = "logcumsumexp",
        .aliases = {"cumulative_logsumexp", "cumlogsumexp"},
        .summary = "y[i] = logsumexp(x[0], ..., x[i]) along each row",
        .notes = {{kNanClass, "a NaN makes the results that include it NaN, and no others"},
                  {kPositiveInfinity, "from the first +inf on, every result is +inf"},
                  {kNegativeInfinity,
                   "an entry of -inf adds nothing, and a run of them gives -inf"},
                  {kHuge, "each result lies within log(i + 1) of the largest entry so far"}},
        .thresholds = exp_thresholds,
    }),
    []<class R>(Evaluation<R>& e) {
      const Arithmetic<R> m = composite(e.m);
      Scan<R>(e).forward(-kInfinity, [&](Line<R> x) { return prefix_log_sums(m, x); });
    },
    []<class R>(Evaluation<R>& e) {
      const Arithmetic<R> m = composite(e.m);
      Scan<R>(e).backward([&](auto... lines) { return log_sum_gradient(m, lines...); });
    });

}  // namespace
}  // namespace kerf::rows
