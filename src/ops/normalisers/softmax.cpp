#include "numeric/exponentials.h"
#include "numeric/summation.h"
#include "ops/probabilities.h"

namespace kerf {
namespace {

const Registration kSoftmax(
    row_distribution({
        .name = "softmax",
        .formula = "y = exp(x - max(x)) / sum(exp(x - max(x))), along each row",
        .thresholds = exp_thresholds,
    }),
    []<class R>(Evaluation<R>& e) {
      // Beside a NaN, as beside an inf, an exp that clamps its argument gives 0.
      const Bound<R> nan_or_zero = Bound<R>::nan().joined(Bound<R>::exact(0));
      distribute_rows(e, "softmax", nan_or_zero, [&](Line<R> x) { return softmax(e.m, x); });
    },
    // dx = y · (dy - Σ dy·y)
    []<class R>(Evaluation<R>& e) {
      const BoundTensor<R>& y = e.out[0];
      const BoundTensor<R>& dy = e.out_grad[0];
      for (int64_t row = 0; row < y.rows(); ++row) {
        const Bound<R> weighted = dot(e.m, dy.row(row), y.row(row));
        for (int64_t i = 0; i < y.cols(); ++i) {
          // Rounded once more for kernels that multiply out the bracket.
          e.in_grad[0].at(row, i) =
              e.m.rounded(e.m.mul(y.at(row, i), e.m.sub(dy.at(row, i), weighted)));
        }
        allow_for_shift(e, row, Shift::by_max);
        if (!has_finite_max(e.in[0].row(row))) leave_row_open(e.in_grad[0], row);
      }
    });

}  // namespace
}  // namespace kerf
