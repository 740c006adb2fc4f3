#include "kernels/matmul.h"

#include "kernels/calls.h"

namespace reference::faulty {
namespace {

// Skips the zeros of a to save work, which loses the NaN of 0 * inf and 0 * NaN.
KerfStatus matmul_skips_zeros(KerfCall* call) {
  const Input<float> a(call->inputs[0]);
  const Input<float> b(call->inputs[1]);
  const Output<float> y(call->outputs[0]);
  for (size_t i = 0; i < y.rows(); ++i) {
    for (size_t j = 0; j < y.cols(); ++j) {
      double total = 0;
      for (size_t p = 0; p < a.cols(); ++p) {
        const double factor = a.row(i)[p];
        if (factor != 0) total += factor * b.row(p)[j];
      }
      y.row(i)[j] = static_cast<float>(total);
    }
  }
  return KERF_OK;
}

// Returns early when an operand is empty, although with k = 0 the result is not.
KerfStatus matmul_empty_early_return(KerfCall* call) {
  if (kerf_num_elements(&call->inputs[0]) == 0) return KERF_OK;
  return matmul_forward(call);
}

// Takes b for constant weights, and packs it again only when its shape changes.
KerfStatus matmul_stale_packed_weights(KerfCall* call) {
  static std::vector<float> packed;
  static size_t packed_rows = 0;
  static size_t packed_cols = 0;

  const Input<float> a(call->inputs[0]);
  const Input<float> b(call->inputs[1]);
  const Output<float> y(call->outputs[0]);
  if (b.rows() != packed_rows || b.cols() != packed_cols) {
    packed.assign(b.all().begin(), b.all().end());
    packed_rows = b.rows();
    packed_cols = b.cols();
  }
  for (size_t i = 0; i < a.rows(); ++i) row_times_matrix<float>(a.row(i), packed, y.row(i));
  return KERF_OK;
}

const Offers kMatmulOffers(
    Kind::faulty,
    {
        kernel("matmul_skips_zeros", "matmul", "f32", matmul_skips_zeros),
        kernel("matmul_empty_early_return", "matmul", "f32", matmul_empty_early_return),
        kernel("matmul_stale_packed_weights", "matmul", "f32", matmul_stale_packed_weights),
    });

}  // namespace
}  // namespace reference::faulty
