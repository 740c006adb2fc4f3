// The `reference` target: a correct kernel for each op.
#include <array>

#include "kernels/calls.h"
#include "kernels/elementwise.h"
#include "kernels/layer_norm.h"
#include "kernels/matmul.h"
#include "kernels/max.h"
#include "kernels/random_uniform.h"
#include "kernels/scatter_div.h"
#include "kernels/softmax.h"
#include "kernels/sparse_fill_empty_rows.h"
#include "kernels/sparsemax.h"
#include "kernels/sum.h"

namespace reference {
namespace {

constexpr KerfKernel offer(const char* op, const char* dtypes, KerfFunction forward,
                           KerfFunction backward, const char* settings = nullptr) {
  return kernel(op, op, dtypes, forward, backward, settings);
}

constexpr std::array kKernels = {
    offer("exp", kFloats, exp_forward, exp_backward),
    offer("log", kFloats, log_forward, log_backward),
    offer("sqrt", kFloats, sqrt_forward, sqrt_backward),
    offer("tanh", kFloats, tanh_forward, tanh_backward),
    offer("gelu", kFloats, gelu_forward, gelu_backward),
    offer("softmax", kFloats, softmax_forward, softmax_backward,
          "softmax.masked_row=nan softmax.infinite=nan"),
    offer("sparsemax", kFloats, sparsemax_forward, sparsemax_backward,
          "sparsemax.masked_row=nan sparsemax.infinite=nan"),
    offer("logsumexp", kFloats, logsumexp_forward, logsumexp_backward),
    offer("layer_norm", kFloats, layer_norm_forward, layer_norm_backward),
    offer("sum", kFloatsAndIntegers, sum_forward, sum_backward, "sum.integers=wrap"),
    offer("max", kFloatsAndIntegers, max_forward, max_backward, "max.nan=propagate"),
    offer("argmax", kFloatsAndIntegers, argmax_forward, nullptr,
          "argmax.nan=first argmax.ties=first"),
    offer("matmul", "f16,bf16,f32,f64,i32,i64", matmul_forward, matmul_backward),
    offer("scatter_div", kFloatsAndIntegers, scatter_div_forward, scatter_div_backward),
    offer("sparse_fill_empty_rows", kFloatsAndIntegers, sparse_fill_empty_rows_forward, nullptr),
    offer("random_uniform", kFloats, random_uniform_forward, nullptr,
          "random_uniform.infinite_bounds=saturate"),
};

}  // namespace
}  // namespace reference

const KerfPlugin* kerf_plugin() {
  using reference::kKernels;
  static const KerfPlugin plugin =
      KERF_PLUGIN_INIT("reference", "1", kKernels.data(), kKernels.size());
  return &plugin;
}
