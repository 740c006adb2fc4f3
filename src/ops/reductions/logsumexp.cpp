#include "numeric/exponentials.h"
#include "numeric/functions.h"
#include "numeric/prefix_sums.h"
#include "ops/probabilities.h"
#include "ops/reductions/rows.h"

namespace kerf {
namespace {

const Registration kLogSumExp(
    along_rows({
        .name = "logsumexp",
        .aliases = {"ReduceLogSumExp", "reduce_logsumexp", "log_sum_exp"},
        .summary = "y = max(x) + log(sum(exp(x - max(x)))), along each row",
        .conventions = {{"logsumexp.method",
                         {"shifted", "chain"},
                         1,
                         "one log of a shifted sum, or a chain of logaddexp, which rounds at the "
                         "size of the result once for each entry"}},
        .notes = {{kNanClass, "a NaN makes the result NaN"},
                  {kPositiveInfinity, "a row with +inf gives +inf"},
                  {kNegativeInfinity,
                   "an entry of -inf adds nothing, and a row of them gives -inf"},
                  {kHuge, "the result lies within log(cols) of the largest entry"}},
        .thresholds = exp_thresholds,
        .validity = [](const Case& c, const Choices&) -> Validity {
          if (!has_empty_rows(c)) return {};
          return {Demand::optional, "empty-axis", "the logsumexp of nothing is -inf, or a refusal"};
        },
    }),
    []<class R>(Evaluation<R>& e) {
      for (int64_t row = 0; row < e.in[0].rows(); ++row) {
        const Line<R> x = e.in[0].row(row);
        Bound<R>& y = e.out[0][row];
        y = logsumexp(e.m, x);
        // A chain gives the last result of logcumsumexp.
        if (x.size > 1 && e.choices.is("logsumexp.method", "chain"))
          y = y.joined(prefix_log_sums(rows::composite(e.m), x).back());
      }
    },
    // dx = dy · softmax(x), which kernels also compute as dy · exp(x - y)
    []<class R>(Evaluation<R>& e) {
      for (int64_t row = 0; row < e.in[0].rows(); ++row) {
        const Line<R> x = e.in[0].row(row);
        if (!has_finite_max(x)) {
          leave_row_open(e.in_grad[0], row);
          continue;
        }
        const Bounds<R> p = softmax(e.m, x);
        for (int64_t i = 0; i < x.size; ++i) {
          Bound<R> exponent = e.m.rounded(e.m.sub(x[i], e.out[0][row]), 2);
          // However y was rounded, it is not far below the row's maximum.
          exponent.hi = real::min(exponent.hi, 1);
          e.in_grad[0].at(row, i) = chain(e.m, e.out_grad[0][row], p[i].joined(exp(e.m, exponent)));
        }
        allow_for_shift(e, row, Shift::by_max);
      }
    });

}  // namespace
}  // namespace kerf
