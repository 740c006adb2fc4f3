#include "numeric/summation.h"
#include "ops/families.h"

namespace kerf {
namespace {

const Registration kSum(
    along_rows({
        .name = "sum",
        .aliases = {"ReduceSum", "reduce_sum"},
        .formula = "y = the sum of each row, in any order; the sum of nothing is 0",
        .dtypes = numeric_dtypes(),
        .outputs = {{.name = "y", .dims = {"rows"}, .widened_by = "sum.integers"}},
        .long_sums = true,
        .conventions = {{"sum.integers",
                         {"wrap", "widen"},
                         2,
                         "whether an integer sum wraps in its own dtype or comes as i64"}},
        .notes = {{kNanClass, "a NaN makes the sum NaN"},
                  {kInfinities,
                   "infinities of one sign give that infinity, and of both signs NaN"}},
    }),
    []<class R>(Evaluation<R>& e) {
      for (int64_t row = 0; row < e.in[0].rows(); ++row) e.out[0][row] = sum(e.m, e.in[0].row(row));
    },
    []<class R>(Evaluation<R>& e) {
      BoundTensor<R>& dx = e.in_grad[0];
      for (int64_t i = 0; i < dx.size(); ++i) dx[i] = e.out_grad[0][i / dx.cols()];
    });

}  // namespace
}  // namespace kerf
