// The `faulty` target.
#include "faulty/faults.h"

namespace reference::faulty {
namespace {

Kernels all_faults() {
  Kernels all;
  for (const Kernels& family :
       {sparsemax_faults(), sparse_fill_empty_rows_faults(), scatter_div_faults(),
        random_uniform_faults(), softmax_faults(), layer_norm_faults(), sum_faults(), max_faults(),
        matmul_faults(), elementwise_faults()}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

}  // namespace
}  // namespace reference::faulty

const KerfPlugin* kerf_plugin() {
  static const auto kernels = reference::faulty::all_faults();
  static const KerfPlugin plugin = KERF_PLUGIN_INIT("faulty", "1", kernels.data(), kernels.size());
  return &plugin;
}
