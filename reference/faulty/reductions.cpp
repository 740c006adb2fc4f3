#include <cmath>
#include <numeric>

#include "kernels/row_calls.h"
#include "kernels/sum.h"

namespace reference::rows {
namespace {

double wide_sum(Row<float> x) { return std::accumulate(x.begin(), x.end(), 0.0); }

bool has_nan(Row<float> x) {
  return std::ranges::any_of(x, [](float value) { return std::isnan(value); });
}

// Very long rows are split between two threads, and the second starts one entry late.
float sum_split_skips_one(Row<float> x) {
  constexpr size_t kParallelFrom = 100'000;
  if (x.size() < kParallelFrom) return sum_row(x);
  const size_t half = x.size() / 2;
  return static_cast<float>(wide_sum(x.first(half)) + wide_sum(x.subspan(half + 1)));
}

// Takes the distance between rows from the strides, and assumes that of the columns to be 1 unless
// the tensor is column-major or runs backwards.
KerfStatus sum_ignores_column_step(KerfCall* call) {
  const DLTensor &x = call->inputs[0], &y = call->outputs[0];
  const bool rows_outermost = x.strides[0] > x.strides[1] && x.strides[1] > 0;
  const int64_t step = rows_outermost ? 1 : x.strides[1];
  for (int64_t r = 0; r < x.shape[0]; ++r) {
    double total = 0;
    for (int64_t i = 0; i < x.shape[1]; ++i) {
      total += static_cast<const float*>(x.data)[r * x.strides[0] + i * step];
    }
    static_cast<float*>(y.data)[r * y.strides[0]] = static_cast<float>(total);
  }
  return KERF_OK;
}

// Along an outer axis whole slices are added to a copy of the first, and that loop starts at 0.
KerfStatus mean_outer_axis_adds_first_twice(KerfCall* call) {
  const DLTensor& shaped = call->inputs[0];
  const auto axis = static_cast<int>((mode(call, "axis") + shaped.ndim) % shaped.ndim);
  const size_t length = extent(shaped, axis);
  if (length == 0) return refuse(call, "an empty row has no mean");
  size_t inner = 1;
  for (int later = axis + 1; later < shaped.ndim; ++later) inner *= extent(shaped, later);
  const Input<float> x(shaped);
  const Output<float> y(call->outputs[0]);
  for (size_t r = 0; r < y.size(); ++r) {
    const size_t first = r / inner * length * inner + r % inner;
    double total = axis == shaped.ndim - 1 ? 0 : x[first];
    for (size_t i = 0; i < length; ++i) total += x[first + i * inner];
    y[r] = static_cast<float>(total / static_cast<double>(length));
  }
  return KERF_OK;
}

// The sum is stored as f16 before it is divided.
float mean_half_sum(Row<float> x) {
  return static_cast<float>(round_to({kDLFloat, 16, 1}, wide_sum(x)) /
                            static_cast<double>(x.size()));
}

// A comparison with NaN is false, so a NaN stays if it comes first and is skipped otherwise.
float max_nan_by_position(Row<float> x) {
  return x.empty() ? -kInfinity<float> : *std::max_element(x.begin(), x.end());
}

// The scalar path for short rows propagates a NaN, and the vector path is made of fmin.
float min_nan_by_length(Row<float> x) {
  if (x.size() < 16 && has_nan(x)) return kNaN<float>;
  return std::accumulate(x.begin(), x.end(), kInfinity<float>,
                         [](float a, float b) { return std::fmin(a, b); });
}

double freedom(const KerfCall* call, Row<float> x) {
  return std::max(static_cast<double>(std::ssize(x) - mode(call, "correction")), 0.0);
}

// Subtracts the squared mean from the mean square, both rounded to f32. Rows whose squares leave
// the range stay in f64.
float var_mean_of_squares(const KerfCall* call, Row<float> x) {
  const auto n = static_cast<double>(x.size());
  const double mean = wide_sum(x) / n;
  double squares = 0;
  for (const double value : x) squares += value * value;
  const auto narrowed = [](double v) {
    return std::isnormal(static_cast<float>(v)) ? static_cast<float>(v) : v;
  };
  const double biased = narrowed(squares / n) - narrowed(mean * mean);
  return static_cast<float>(std::max(biased, 0.0) * n / freedom(call, x));
}

// Guards the root, as a normaliser would, with a constant that nobody asked for.
float l2_norm_hidden_epsilon(Row<float> x) {
  if (x.empty()) return 0;
  double squares = 1e-12;
  for (const double value : x) squares += value * value;
  return static_cast<float>(std::sqrt(squares));
}

// Scales by the largest magnitude, which is inf / inf for an infinite one.
float l2_norm_scales_infinity(Row<float> x) {
  double scale = std::numeric_limits<float>::min(), squares = 0;
  for (const double value : x) scale = std::max(scale, std::abs(value));
  for (const double value : x) squares += (value / scale) * (value / scale);
  return static_cast<float>(scale * std::sqrt(squares));
}

long double wide_product(Row<float> x) {
  return std::accumulate(x.begin(), x.end(), 1.0L, std::multiplies());
}

float product(Row<float> x) { return static_cast<float>(wide_product(x)); }

// Rows of several tiles pass the tiles' products on through a bf16 workspace.
float prod_narrow_workspace(Row<float> x) {
  constexpr size_t kTile = 1024;
  if (x.size() <= kTile) return product(x);
  long double total = 1;
  for (size_t start = 0; start < x.size(); start += kTile) {
    const long double part = wide_product(x.subspan(start, std::min(kTile, x.size() - start)));
    const double stored = round_to({kDLBfloat, 16, 1}, static_cast<double>(part));
    total *= std::isnormal(static_cast<float>(stored)) ? stored : part;
  }
  return static_cast<float>(total);
}

// Divides each entry out, and avoids 0 / 0 by giving a zero no gradient.
void prod_gradient_zero_at_zero(Row<float> x, Row<float> dy, std::span<float> dx) {
  const long double all = wide_product(x);
  for (size_t i = 0; i < x.size(); ++i)
    dx[i] = x[i] == 0 ? 0 : static_cast<float>(dy[0] * all / x[i]);
}

// After selecting the upper middle, takes the entry before it for the lower one. It is only
// somewhere among those before.
float median_unsorted_neighbour(Row<float> x) {
  if (x.empty() || has_nan(x)) return kNaN<float>;
  std::vector<float> values(x.begin(), x.end());
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), upper, values.end());
  if (values.size() % 2 == 1) return *upper;
  return static_cast<float>((double{upper[-1]} + *upper) / 2);
}

KerfKernel with(KerfKernel made, uint32_t flags, const char* fixed_attrs = nullptr) {
  made.flags = flags;
  made.fixed_attrs = fixed_attrs;
  return made;
}

const Offers kReductionsOffers(
    Kind::faulty,
    {
        kernel("sum_split_skips_one", "sum", "f32", reduce_rows<float, sum_split_skips_one>),
        kernel("sum_split_skips_one_bf16", "sum", "bf16", reduce_rows<float, sum_split_skips_one>),
        with(kernel("sum_ignores_column_step", "sum", "f32", sum_ignores_column_step),
             KERF_ANY_STRIDES),
        with(kernel("mean_outer_axis_adds_first_twice", "mean", "f32",
                    mean_outer_axis_adds_first_twice),
             KERF_ANY_RANK),
        kernel("mean_half_sum", "mean", "f16", reduce_rows<float, mean_half_sum>, nullptr,
               "rounding=step"),
        kernel("max_nan_by_position", "max", "f32", reduce_rows<float, max_nan_by_position>),
        kernel("min_nan_by_length", "min", "f32", reduce_rows<float, min_nan_by_length>),
        kernel("var_mean_of_squares", "var", "f32", reduce_with<float, var_mean_of_squares>),
        kernel("l2_norm_hidden_epsilon", "l2_norm", "f32",
               reduce_rows<float, l2_norm_hidden_epsilon>),
        kernel("l2_norm_scales_infinity", "l2_norm", "f32",
               reduce_rows<float, l2_norm_scales_infinity>),
        kernel("prod_narrow_workspace", "prod", "f32", reduce_rows<float, prod_narrow_workspace>),
        kernel("prod_gradient_zero_at_zero", "prod", "f32", reduce_rows<float, product>,
               differentiate_rows<float, prod_gradient_zero_at_zero>),
        with(kernel("median_unsorted_neighbour", "median", "f32",
                    reduce_rows<float, median_unsorted_neighbour>),
             0, "even"),
    });

}  // namespace
}  // namespace reference::rows
