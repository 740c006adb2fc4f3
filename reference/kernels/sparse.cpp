#include "kernels/sparse.h"

#include <cmath>

#include "kernels/matrix.h"

namespace reference {
namespace {

bool entries_fit(const KerfCall* call, int64_t rows, int64_t cols) {
  return are_within(indices_in(call, 0), rows) && are_within(indices_in(call, 1), cols);
}

bool entries_fit(const KerfCall* call) {
  return entries_fit(call, kerf_attr(call, "rows")->integer, kerf_attr(call, "cols")->integer);
}

template <class T>
KerfStatus to_dense(KerfCall* call) {
  const auto rows = indices_in(call, 0), cols = indices_in(call, 1);
  const Input<T> values(call->inputs[2]);
  const Output<T> y(call->outputs[0]);
  const KerfAttr* fill = kerf_attr(call, "default_value");
  std::ranges::fill(
      y.all(), std::is_integral_v<T> ? static_cast<T>(fill->integer) : static_cast<T>(fill->real));
  for (size_t i = 0; i < values.size(); ++i) y.row(rows[i])[cols[i]] = values[i];
  return KERF_OK;
}

KerfStatus to_dense_forward(KerfCall* call) {
  if (!entries_fit(call)) return refuse(call, kStrayIndex);
  const DLDataType dtype = call->outputs[0].dtype;
  if (dtype.code == kDLInt || dtype.code == kDLUInt) return to_dense<int64_t>(call);
  return dtype.bits == 64 ? to_dense<double>(call) : to_dense<float>(call);
}

KerfStatus to_dense_backward(KerfCall* call) {
  const auto rows = indices_in(call, 0), cols = indices_in(call, 1);
  const Matrix dy(call->output_grads[0]);
  Matrix dvalues(rows.size(), 1);
  for (size_t i = 0; i < rows.size(); ++i) dvalues(i, 0) = dy(rows[i], cols[i]);
  dvalues.store(call->input_grads[2]);
  return KERF_OK;
}

// For each row of the sparse matrix, the sum of its entries' terms.
std::vector<long double> row_sums(const KerfCall* call, const std::vector<long double>& terms) {
  const auto rows = indices_in(call, 0);
  std::vector<long double> sums(kerf_attr(call, "rows")->integer);
  for (size_t i = 0; i < rows.size(); ++i) sums[rows[i]] += terms[i];
  return sums;
}

Matrix<> probabilities(const KerfCall* call) {
  const auto rows = indices_in(call, 0);
  Matrix p(call->inputs[2]);
  std::vector<long double> largest(kerf_attr(call, "rows")->integer, -kInfinity<long double>);
  for (size_t i = 0; i < p.rows; ++i) largest[rows[i]] = std::max(largest[rows[i]], p(i, 0));
  for (size_t i = 0; i < p.rows; ++i) p(i, 0) = std::exp(p(i, 0) - largest[rows[i]]);
  const std::vector<long double> totals = row_sums(call, p.values);
  for (size_t i = 0; i < p.rows; ++i) p(i, 0) /= totals[rows[i]];
  return p;
}

KerfStatus softmax_entries(KerfCall* call) {
  if (!entries_fit(call)) return refuse(call, kStrayIndex);
  probabilities(call).store(call->outputs[0]);
  return KERF_OK;
}

KerfStatus softmax_entries_backward(KerfCall* call) {
  const auto rows = indices_in(call, 0);
  const Matrix p = probabilities(call);
  Matrix slopes(call->output_grads[0]);
  for (size_t i = 0; i < p.rows; ++i) slopes(i, 0) *= p(i, 0);
  const std::vector<long double> expected = row_sums(call, slopes.values);
  for (size_t i = 0; i < p.rows; ++i) slopes(i, 0) -= p(i, 0) * expected[rows[i]];
  slopes.store(call->input_grads[2]);
  return KERF_OK;
}

// y[to[i], :] += weights[i] · x[from[i], :]
template <class T>
void add_rows(std::span<const int64_t> to, std::span<const int64_t> from,
              const std::vector<T>& weights, const DLTensor& source, const DLTensor& destination) {
  const Matrix<T> x(source);
  Matrix<T> y(extent(destination, 0), x.cols);
  for (size_t i = 0; i < to.size(); ++i) {
    for (size_t j = 0; j < x.cols; ++j) y(to[i], j) += weights[i] * x(from[i], j);
  }
  y.store(destination);
}

KerfStatus spmm_forward(KerfCall* call) {
  if (!entries_fit(call, call->outputs[0].shape[0], call->inputs[3].shape[0])) {
    return refuse(call, kStrayIndex);
  }
  add_rows(indices_in(call, 0), indices_in(call, 1), Matrix(call->inputs[2]).values,
           call->inputs[3], call->outputs[0]);
  return KERF_OK;
}

KerfStatus spmm_backward(KerfCall* call) {
  const auto rows = indices_in(call, 0), cols = indices_in(call, 1);
  add_rows(cols, rows, Matrix(call->inputs[2]).values, call->output_grads[0], call->input_grads[3]);
  const Matrix dy(call->output_grads[0]), b(call->inputs[3]);
  Matrix dvalues(rows.size(), 1);
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j < b.cols; ++j) dvalues(i, 0) += dy(rows[i], j) * b(cols[i], j);
  }
  dvalues.store(call->input_grads[2]);
  return KERF_OK;
}

// Of each entry in its segment's result.
template <class T, bool mean>
std::vector<T> shares(const KerfCall* call) {
  const auto ids = indices_in(call, 2);
  std::vector<T> counts(extent(call->outputs[0], 0)), result;
  for (const int64_t id : ids) ++counts[id];
  for (const int64_t id : ids) result.push_back(mean ? 1 / counts[id] : 1);
  return result;
}

template <class T, bool mean>
KerfStatus reduce_segments(KerfCall* call) {
  const auto indices = indices_in(call, 1), ids = indices_in(call, 2);
  if (!are_within(indices, call->inputs[0].shape[0]) ||
      !are_within(ids, call->outputs[0].shape[0])) {
    return refuse(call, kStrayIndex);
  }
  add_rows(ids, indices, shares<T, mean>(call), call->inputs[0], call->outputs[0]);
  return KERF_OK;
}

KerfStatus sum_segments(KerfCall* call) {
  return dispatch(call, reduce_segments<long double, false>, reduce_segments<long double, false>,
                  reduce_segments<uint64_t, false>);
}

template <bool mean>
KerfStatus segments_backward(KerfCall* call) {
  add_rows(indices_in(call, 1), indices_in(call, 2), shares<long double, mean>(call),
           call->output_grads[0], call->input_grads[0]);
  return KERF_OK;
}

const Offers kSparseOffers(
    Kind::correct,
    {
        offer("sparse_to_dense", nullptr, kFloatsAndIntegers, to_dense_forward, to_dense_backward),
        offer("sparse_softmax", nullptr, kFloats, softmax_entries, softmax_entries_backward,
              "softmax.masked_row=nan softmax.infinite=nan"),
        offer("spmm", nullptr, kFloats, spmm_forward, spmm_backward, "spmm.implicit_zeros=skip"),
        offer("sparse_segment_sum", nullptr, kFloatsAndIntegers, sum_segments,
              segments_backward<false>),
        offer("sparse_segment_mean", nullptr, kFloats, reduce_segments<long double, true>,
              segments_backward<true>),
    });

}  // namespace
}  // namespace reference
