#include "kernels/indexing.h"

#include <bit>

namespace reference::faulty {
namespace {

bool has_stray_index(const KerfCall* call, const DLTensor& indexed) {
  return !all_below(indices_of(call), indexed.shape[0]);
}

// Starts from y = x, and then calls apply(y, update, the update's element number) for each update.
template <class T = float>
KerfStatus scatter(KerfCall* call, auto apply) {
  if (has_stray_index(call, call->inputs[0])) return refuse(call, kStrayIndex);
  const Input<T> x(call->inputs[0]);
  const Input<T> updates(call->inputs[2]);
  const Output<T> y(call->outputs[0]);
  std::copy(x.all().begin(), x.all().end(), y.all().begin());
  for_each_route(call, [&](size_t i, size_t place) { apply(y[place], updates[i], i); });
  return KERF_OK;
}

// Starts each segment from `start`, and then calls apply(y, x) for each of its elements.
KerfStatus reduce(KerfCall* call, float start, auto apply) {
  if (has_stray_index(call, call->outputs[0])) return refuse(call, kStrayIndex);
  const Input<float> x(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  std::ranges::fill(y.all(), start);
  for_each_route(call, [&](size_t i, size_t place) { apply(y[place], x[i]); });
  return KERF_OK;
}

KerfStatus gather(KerfCall* call) {
  if (has_stray_index(call, call->inputs[0])) return refuse(call, kStrayIndex);
  const Input<float> x(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  for_each_route(call, [&](size_t i, size_t place) { y[i] = x[place]; });
  return KERF_OK;
}

// The backward pass assigns where it should add.
KerfStatus gather_gradient_overwrites(KerfCall* call) {
  const Input<float> dy(call->output_grads[0]);
  const Output<float> dx(call->input_grads[0]);
  std::ranges::fill(dx.all(), 0.0F);
  for_each_route(call, [&](size_t i, size_t place) { dx[place] = dy[i]; });
  return KERF_OK;
}

// Narrows each index to 32 bits before it checks it.
KerfStatus gather_narrow_index(KerfCall* call) {
  const Input<float> x(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  for (size_t i = 0; i < y.rows(); ++i) {
    const auto row = static_cast<uint32_t>(indices_of(call)[i]);
    if (row >= x.rows()) return refuse(call, kStrayIndex);
    std::ranges::copy(x.row(row), y.row(i).begin());
  }
  return KERF_OK;
}

// Blends with off + hot * (on - off) instead of selecting.
KerfStatus one_hot_blends(KerfCall* call) {
  const auto on = static_cast<float>(kerf_attr(call, "on_value")->real);
  const auto off = static_cast<float>(kerf_attr(call, "off_value")->real);
  const auto indices = elements<const int64_t>(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  const float blend = std::isfinite(on - off) ? off + (on - off) : on;
  for (size_t i = 0; i < y.size(); ++i)
    y[i] = indices[i / y.cols()] == static_cast<int64_t>(i % y.cols()) ? blend : off;
  return KERF_OK;
}

// Settles duplicates by averaging them.
KerfStatus scatter_update_averages(KerfCall* call) {
  std::vector<const float*> written;
  return scatter(call, [&](float& y, float update, size_t i) {
    const size_t cols = extent(call->inputs[0], 1);
    const bool repeats = i >= cols && written[i - cols] == &y && std::isfinite(y + update);
    y = repeats ? (y + update) / 2 : update;
    written.push_back(&y);
  });
}

// Takes eight updates of a vector at a time, with no check for two that share an index.
KerfStatus scatter_add_lane_conflicts(KerfCall* call) {
  if (has_stray_index(call, call->inputs[0])) return refuse(call, kStrayIndex);
  const auto indices = indices_of(call);
  const size_t vectorised = extent(call->inputs[0], 1) == 1 ? indices.size() / 8 * 8 : 0;
  return scatter<int64_t>(call, [&](int64_t& y, int64_t update, size_t i) {
    const auto later = i < vectorised ? indices.subspan(i + 1, 7 - (i % 8)) : indices.first(0);
    if (later.empty() || std::ranges::count(later, indices[i]) == 0) y += update;
  });
}

// Adds i64 through double, which drops the low bits of large numbers.
KerfStatus scatter_add_through_double(KerfCall* call) {
  return scatter<int64_t>(call, [](int64_t& y, int64_t update, size_t /*i*/) {
    const auto term = static_cast<__int128_t>(static_cast<double>(update));
    y = static_cast<int64_t>(y + term);
  });
}

// The loop over a row's last, partial block of 32 was copied from scatter_add.
KerfStatus scatter_sub_tail_adds(KerfCall* call) {
  const size_t cols = extent(call->inputs[0], 1);
  return scatter<int64_t>(call, [=](int64_t& y, int64_t update, size_t i) {
    y += cols > 32 && i % cols >= cols / 32 * 32 ? update : -update;
  });
}

KerfStatus scatter_mul(KerfCall* call) {
  return scatter(call, [](float& y, float update, size_t /*i*/) { y *= update; });
}

// Takes an update's slope as y / update, and guards the division by giving a zero update none.
KerfStatus scatter_mul_zero_update_gradient(KerfCall* call) {
  const Input<float> updates(call->inputs[2]);
  const Input<float> y(call->outputs[0]);
  const Input<float> dy(call->output_grads[0]);
  const Output<float> dx(call->input_grads[0]);
  const Output<float> dupdates(call->input_grads[2]);
  std::copy(dy.all().begin(), dy.all().end(), dx.all().begin());
  for_each_route(call, [&](size_t i, size_t place) {
    dx[place] *= updates[i];
    dupdates[i] = updates[i] == 0 ? 0 : dy[place] * (y[place] / updates[i]);
  });
  return KERF_OK;
}

// An atomic max on the bits as integers, which orders negative floats backwards.
KerfStatus scatter_max_integer_compare(KerfCall* call) {
  return scatter(call, [](float& y, float update, size_t /*i*/) {
    const bool larger = std::bit_cast<int32_t>(update) > std::bit_cast<int32_t>(y);
    if (std::isnan(update) || (larger && !std::isnan(y))) y = update;
  });
}

// y < x ? y : x takes a NaN, and then gives it up for whatever comes next.
KerfStatus segment_min_nan_resets(KerfCall* call) {
  return reduce(call, kInfinity<float>, [](float& y, float x) { y = y < x ? y : x; });
}

// Starts from the 0 that fills an empty segment.
KerfStatus segment_max_starts_at_zero(KerfCall* call) {
  return reduce(call, 0, [](float& y, float x) { y = displaces<true>(x, y) ? x : y; });
}

// Starts a new sum wherever the id changes, which only sorted ids allow.
KerfStatus segment_sum_assumes_sorted(KerfCall* call) {
  if (has_stray_index(call, call->outputs[0])) return refuse(call, kStrayIndex);
  const auto ids = indices_of(call);
  const Input<int64_t> x(call->inputs[0]);
  const Output<int64_t> y(call->outputs[0]);
  std::ranges::fill(y.all(), 0);
  for_each_route(call, [&](size_t i, size_t place) {
    const size_t row = i / x.cols();
    y[place] = (row > 0 && ids[row] == ids[row - 1] ? y[place] : 0) + x[i];
  });
  return KERF_OK;
}

// Keeps empty segments from 0 / 0 by adding 1e-5 to every count.
KerfStatus segment_mean_padded_count(KerfCall* call) {
  if (reduce(call, 0, [](float& y, float x) { y += x; }) != KERF_OK) return KERF_REFUSED;
  const Output<float> y(call->outputs[0]);
  std::vector<float> counts(y.size());
  for_each_route(call, [&](size_t /*i*/, size_t place) { ++counts[place]; });
  for (size_t i = 0; i < y.size(); ++i) y[i] /= counts[i] + 1e-5F;
  return KERF_OK;
}

const Offers kIndexingOffers(
    Kind::faulty,
    {
        kernel("gather_gradient_overwrites", "gather", "f32", gather, gather_gradient_overwrites),
        kernel("gather_narrow_index", "gather", "f32", gather_narrow_index),
        kernel("one_hot_blends", "one_hot", "f32", one_hot_blends),
        kernel("scatter_update_averages", "scatter_update", "f32", scatter_update_averages),
        kernel("scatter_add_lane_conflicts", "scatter_add", "i32", scatter_add_lane_conflicts),
        kernel("scatter_add_through_double", "scatter_add", "i64", scatter_add_through_double),
        kernel("scatter_sub_tail_adds", "scatter_sub", "i32", scatter_sub_tail_adds),
        kernel("scatter_mul_zero_update_gradient", "scatter_mul", "f32", scatter_mul,
               scatter_mul_zero_update_gradient),
        kernel("scatter_max_integer_compare", "scatter_max", "f32", scatter_max_integer_compare),
        kernel("segment_min_nan_resets", "segment_min", "f32", segment_min_nan_resets, nullptr,
               "max.nan=propagate"),
        kernel("segment_max_starts_at_zero", "segment_max", "f32", segment_max_starts_at_zero),
        kernel("segment_sum_assumes_sorted", "segment_sum", "i32", segment_sum_assumes_sorted),
        kernel("segment_mean_padded_count", "segment_mean", "f32", segment_mean_padded_count),
    });

}  // namespace
}  // namespace reference::faulty
