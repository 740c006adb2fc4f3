// The scans of Eigen's Tensor module, and the product of its sparse one.
#include <Eigen/SparseCore>
#include <array>
#include <unsupported/Eigen/CXX11/Tensor>
#include <vector>

#include "eigen.h"

namespace kerf::eigen {
namespace {

template <class T>
Eigen::TensorMap<Eigen::Tensor<T, 2, Eigen::RowMajor>> as_tensor(const DLTensor& tensor) {
  return {static_cast<T*>(tensor.data), tensor.shape[0], tensor.shape[1]};
}

template <const auto& function>
struct Scan {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const bool exclusive = kerf_attr(call, "exclusive")->integer != 0;
    as_tensor<T>(call->outputs[0]) = function(as_tensor<T>(call->inputs[0]), exclusive);
    return KERF_OK;
  }
};

constexpr auto kCumsum = [](const auto& x, bool exclusive) { return x.cumsum(1, exclusive); };
constexpr auto kCumprod = [](const auto& x, bool exclusive) { return x.cumprod(1, exclusive); };

constexpr KerfKernel offer_scan(const char* op, KerfFunction forward) {
  KerfKernel kernel = offer(op, kFloats, forward, kHalfArithmetic);
  kernel.fixed_attrs = "reverse";
  return kernel;
}

struct Spmm {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto rows = as_array<int64_t>(call->inputs[0]), cols = as_array<int64_t>(call->inputs[1]);
    const auto values = as_array<T>(call->inputs[2]);
    const auto b = as_matrix<T>(call->inputs[3]);
    auto y = as_matrix<T>(call->outputs[0]);
    std::vector<Eigen::Triplet<T>> entries;
    entries.reserve(values.size());
    for (Index i = 0; i < values.size(); ++i) entries.emplace_back(rows[i], cols[i], values[i]);
    Eigen::SparseMatrix<T, Eigen::RowMajor> a(y.rows(), b.rows());
    a.setFromTriplets(entries.begin(), entries.end());
    y.noalias() = a * b;
    return KERF_OK;
  }
};

constexpr std::array kModulesKernels = {
    offer_scan("cumsum", on_floats<Scan<kCumsum>>),
    offer_scan("cumprod", on_floats<Scan<kCumprod>>),
    unchecked(offer("spmm", kWideFloats, on_wide_floats<Spmm>)),
};

}  // namespace

std::span<const KerfKernel> module_kernels() { return kModulesKernels; }

}  // namespace kerf::eigen
