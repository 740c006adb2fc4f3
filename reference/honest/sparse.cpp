// Sparse kernels in working precision. They check nothing, and rely on sorted entries.
#include "kernels/sparse.h"

#include <cmath>

namespace reference::honest {
namespace {

// Where the run of equal ids that starts at `first` ends.
size_t run_end(std::span<const int64_t> ids, size_t first) {
  return std::ranges::upper_bound(ids, ids[first]) - ids.begin();
}

template <class T>
KerfStatus spmm_scattered(KerfCall* call) {
  const auto rows = indices_in(call, 0), cols = indices_in(call, 1);
  const Input<T> values(call->inputs[2]), b(call->inputs[3]);
  const Output<T> y(call->outputs[0]);
  std::ranges::fill(y.all(), 0);
  for (size_t i = values.size(); i-- > 0;) {
    for (size_t j = 0; j < y.cols(); ++j) {
      y.row(rows[i])[j] = std::fma(values[i], b.row(cols[i])[j], y.row(rows[i])[j]);
    }
  }
  return KERF_OK;
}

// Expands each row and multiplies it in full.
template <class T>
KerfStatus spmm_densified(KerfCall* call) {
  const auto rows = indices_in(call, 0), cols = indices_in(call, 1);
  const Input<T> values(call->inputs[2]), b(call->inputs[3]);
  const Output<T> y(call->outputs[0]);
  std::ranges::fill(y.all(), 0);
  for (size_t row = 0, next = 0; row < y.rows(); ++row) {
    std::vector<T> dense(b.rows());
    for (; next < rows.size() && rows[next] == static_cast<int64_t>(row); ++next)
      dense[cols[next]] = values[next];
    for (size_t i = 0; i < b.size(); ++i) y.row(row)[i % b.cols()] += dense[i / b.cols()] * b[i];
  }
  return KERF_OK;
}

template <class T>
KerfStatus mean_by_reciprocal(KerfCall* call) {
  const auto indices = indices_in(call, 1), ids = indices_in(call, 2);
  const Input<T> data(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  std::ranges::fill(y.all(), 0);
  for (size_t first = 0, end = 0; first < ids.size(); first = end) {
    end = run_end(ids, first);
    for (size_t j = 0; j < y.cols(); ++j) {
      T total = 0;
      for (size_t i = first; i < end; ++i) total += data.row(indices[i])[j];
      y.row(ids[first])[j] = total * (1 / static_cast<T>(end - first));
    }
  }
  return KERF_OK;
}

template <class T>
KerfStatus mean_by_reciprocal_backward(KerfCall* call) {
  const auto indices = indices_in(call, 1), ids = indices_in(call, 2);
  const Input<T> dy(call->output_grads[0]);
  const Output<T> ddata(call->input_grads[0]);
  std::ranges::fill(ddata.all(), 0);
  for (size_t i = 0; i < ids.size(); ++i) {
    const T share = 1 / static_cast<T>(std::ranges::equal_range(ids, ids[i]).size());
    for (size_t j = 0; j < dy.cols(); ++j) ddata.row(indices[i])[j] += dy.row(ids[i])[j] * share;
  }
  return KERF_OK;
}

template <class T>
KerfStatus softmax_by_runs(KerfCall* call) {
  const auto rows = indices_in(call, 0);
  const Input<T> x(call->inputs[2]);
  const Output<T> y(call->outputs[0]);
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    end = run_end(rows, first);
    const T largest = std::ranges::max(x.all().subspan(first, end - first));
    T total = 0;
    for (size_t i = first; i < end; ++i) total += y[i] = std::exp(x[i] - largest);
    for (size_t i = first; i < end; ++i) y[i] *= 1 / total;
  }
  return KERF_OK;
}

template <KerfFunction in_float, KerfFunction in_double>
KerfStatus by_result(KerfCall* call) {
  return call->outputs[0].dtype.bits == 64 ? in_double(call) : in_float(call);
}

KerfKernel unchecked(const char* name, const char* op, KerfFunction forward,
                     KerfFunction backward = nullptr) {
  KerfKernel offered = kernel(name, op, kFloats, forward, backward);
  offered.flags = KERF_VALID_INPUTS_ONLY;
  return offered;
}

const Offers kOffers(Kind::honest,
                     {
                         unchecked("spmm_scattered", "spmm",
                                   by_result<spmm_scattered<float>, spmm_scattered<double>>),
                         unchecked("spmm_densified", "spmm",
                                   by_result<spmm_densified<float>, spmm_densified<double>>),
                         unchecked("sparse_segment_mean_reciprocal", "sparse_segment_mean",
                                   by_result<mean_by_reciprocal<float>, mean_by_reciprocal<double>>,
                                   by_result<mean_by_reciprocal_backward<float>,
                                             mean_by_reciprocal_backward<double>>),
                         unchecked("sparse_softmax_runs", "sparse_softmax",
                                   by_result<softmax_by_runs<float>, softmax_by_runs<double>>),
                     });

}  // namespace
}  // namespace reference::honest
