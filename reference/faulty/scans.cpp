#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/row_calls.h"

namespace reference::rows {
namespace {

// Each block of 256 starts from the total of the block before it, and not of all before it.
void cumsum_carries_one_block(Row<float> x, std::span<float> y) {
  constexpr size_t kBlock = 256;
  double carry = 0, local = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (i % kBlock == 0) carry = std::exchange(local, 0);
    local += x[i];
    y[i] = static_cast<float>(carry + local);
  }
}

void cumsum(Row<float> x, std::span<float> y) {
  double total = 0;
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<float>(total += x[i]);
}

// The gradient of a forward scan is a reverse one.
void cumsum_gradient_runs_forward(Row<float> /*x*/, Row<float> dy, std::span<float> dx) {
  cumsum(dy, dx);
}

// Stops multiplying once the product is 0, and so hides a later NaN or infinity.
void cumprod_stops_at_zero(Row<float> x, std::span<float> y) {
  long double product = 1;
  for (size_t i = 0; i < x.size(); ++i) {
    if (product != 0) product *= x[i];
    y[i] = static_cast<float>(product);
  }
}

// The running maximum starts at the lowest finite number.
void cummax_starts_finite(Row<float> x, std::span<float> y) {
  float largest = std::numeric_limits<float>::lowest();
  for (size_t i = 0; i < x.size(); ++i) {
    if (std::isnan(x[i]) || x[i] > largest) largest = x[i];
    y[i] = largest;
  }
}

// The guard against inf - inf covers only -inf.
void logcumsumexp_second_infinity(Row<float> x, std::span<float> y) {
  std::partial_sum(x.begin(), x.end(), y.begin(), [](float a, float b) {
    if (a == -kInfinity<float>) return b;
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  });
}

// NaN is the largest, and equal entries keep their order.
std::vector<int64_t> ascending(Row<float> x) {
  std::vector<int64_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  const auto less = [&](int64_t i, int64_t j) { return !std::isnan(x[i]) && !(x[i] >= x[j]); };
  std::sort(order.begin(), order.end(),
            [&](int64_t i, int64_t j) { return less(i, j) || (!less(j, i) && i < j); });
  return order;
}

// Reverses the ascending order, and the ties with it, even if it is asked to be stable.
KerfStatus argsort_reverses_ties(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Output<int64_t> y(call->outputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) {
    std::ranges::copy(ascending(x.row(r)), y.row(r).begin());
    if (mode(call, "descending") != 0) std::ranges::reverse(y.row(r));
  }
  return KERF_OK;
}

// Selects the values, and then looks each one up, which finds the same one of a tie every time.
KerfStatus top_k_looks_up_indices(KerfCall* call) {
  const Input<int64_t> x(call->inputs[0]);
  const Output<int64_t> values(call->outputs[0]), indices(call->outputs[1]);
  for (size_t r = 0; r < x.rows(); ++r) {
    std::vector<int64_t> sorted(x.row(r).begin(), x.row(r).end());
    std::sort(sorted.begin(), sorted.end());
    if (mode(call, "largest") != 0) std::ranges::reverse(sorted);
    for (size_t i = 0; i < values.cols(); ++i) {
      values.row(r)[i] = sorted[i];
      indices.row(r)[i] = std::ranges::find(x.row(r), sorted[i]) - x.row(r).begin();
    }
  }
  return KERF_OK;
}

// Compares by the sign of a difference, which wraps for entries that are far apart.
KerfStatus sort_by_difference(KerfCall* call) {
  const Input<int64_t> x(call->inputs[0]);
  const Output<int64_t> y(call->outputs[0]);
  for (size_t r = 0; r < x.rows(); ++r) {
    std::vector<int64_t> heap(x.row(r).begin(), x.row(r).end());
    const auto less = [](int64_t a, int64_t b) { return static_cast<int32_t>(a - b) < 0; };
    std::make_heap(heap.begin(), heap.end(), less);
    std::sort_heap(heap.begin(), heap.end(), less);
    if (mode(call, "descending") != 0) std::ranges::reverse(heap);
    std::ranges::copy(heap, y.row(r).begin());
  }
  return KERF_OK;
}

const Offers kScansOffers(
    Kind::faulty,
    {
        kernel("cumsum_carries_one_block", "cumsum", "f32",
               scan_rows<float, cumsum_carries_one_block>),
        kernel("cumsum_gradient_runs_forward", "cumsum", "f32", scan_rows<float, cumsum>,
               differentiate_scan<float, cumsum_gradient_runs_forward>),
        kernel("cumprod_stops_at_zero", "cumprod", "f32",
               scan_rows<float, cumprod_stops_at_zero, Identity::one>),
        kernel("cummax_starts_finite", "cummax", "f32", scan_rows<float, cummax_starts_finite>,
               nullptr, "max.nan=propagate"),
        kernel("logcumsumexp_second_infinity", "logcumsumexp", "f32",
               scan_rows<float, logcumsumexp_second_infinity, Identity::lowest>),
        kernel("argsort_reverses_ties", "argsort", "f32", argsort_reverses_ties),
        kernel("top_k_looks_up_indices", "top_k", "i32", top_k_looks_up_indices),
        kernel("sort_by_difference", "sort", "i32", sort_by_difference),
    });

}  // namespace
}  // namespace reference::rows
