#include "numeric/summation.h"
#include "ops/families.h"

namespace kerf {
namespace {

const Registration kMatMul(
    {
        .name = "matmul",
        .aliases = {"mm", "mat_mul"},
        .formula = "y[i,j] = the sum over p of a[i,p] * b[p,j]; zeros when k is 0; integers wrap",
        .dtypes = {DType::f16, DType::bf16, DType::f32, DType::f64, DType::i32, DType::i64},
        .inputs = {{"a", {"m", "k"}}, {"b", {"k", "n"}}},
        .outputs = {{"y", {"m", "n"}}},
        .contracted_dim = "k",
        .notes = {{kNanClass | kInfinities,
                   "NaN and inf reach the results that use them and no others; 0 * inf is NaN"}},
    },
    []<class R>(Evaluation<R>& e) {
      BoundTensor<R>& y = e.out[0];
      for (int64_t i = 0; i < y.size(); ++i) {
        y[i] = dot(e.m, e.in[0].row(i / y.cols()), e.in[1].column(i % y.cols()));
      }
    },
    // da = dy · bᵀ and db = aᵀ · dy
    []<class R>(Evaluation<R>& e) {
      const BoundTensor<R>& dy = e.out_grad[0];
      BoundTensor<R>& da = e.in_grad[0];
      BoundTensor<R>& db = e.in_grad[1];
      for (int64_t i = 0; i < da.size(); ++i) {
        da[i] = dot(e.m, dy.row(i / da.cols()), e.in[1].row(i % da.cols()));
      }
      for (int64_t i = 0; i < db.size(); ++i) {
        db[i] = dot(e.m, e.in[0].column(i / db.cols()), dy.column(i % db.cols()));
      }
    });

}  // namespace
}  // namespace kerf
