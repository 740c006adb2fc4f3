// Kernels with a planted fault each, grouped by op. faults.json says what should be reported.
#pragma once

#include <kerf/plugin.h>

#include <vector>

namespace reference::faulty {

using Kernels = std::vector<KerfKernel>;

Kernels elementwise_faults();
Kernels layer_norm_faults();
Kernels matmul_faults();
Kernels max_faults();
Kernels random_uniform_faults();
Kernels scatter_div_faults();
Kernels softmax_faults();
Kernels sparse_fill_empty_rows_faults();
Kernels sparsemax_faults();
Kernels sum_faults();

}  // namespace reference::faulty
