#include <cmath>

#include "kernels/bags.h"
#include "kernels/calls.h"
#include "kernels/sliding.h"
#include "kernels/wide_sums.h"

namespace reference::faulty {
namespace {

// Adds the first `terms` of each result's products.
KerfStatus convolve(KerfCall* call, const Sliding& s, int64_t terms, int64_t biases) {
  const Input<float> x(call->inputs[0]), w(call->inputs[1]), bias(call->inputs[2]);
  const Output<float> y(call->outputs[0]);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    double total = bias[s.filter_of(i) % biases];
    for (int64_t term = 0; term < terms; ++term) {
      const int64_t source = s.term_source(i, term);
      if (source >= 0) total += double{x[source]} * w[(s.filter_of(i) * s.depth()) + term];
    }
    y[i] = static_cast<float>(total);
  }
  return KERF_OK;
}

KerfStatus right_convolution(KerfCall* call) {
  const Sliding s(call);
  return convolve(call, s, s.depth(), s.filters);
}

// Works on blocks of 16 channels, and has a remainder loop only for fewer than that.
KerfStatus conv1d_drops_channel_tail(KerfCall* call) {
  const Sliding s(call);
  const int64_t channels = s.group_channels < 16 ? s.group_channels : s.group_channels / 16 * 16;
  return convolve(call, s, channels * s.taps(), s.filters);
}

// Forgets to move the bias pointer on from group to group.
KerfStatus conv2d_first_groups_bias(KerfCall* call) {
  const Sliding s(call);
  return convolve(call, s, s.depth(), s.group_filters);
}

// The special path for 3x3 at stride 2 takes the padding to be the same on both sides.
KerfStatus conv2d_strided_3x3_even_padding(KerfCall* call) {
  Sliding s(call);
  if (s.rows.kernel == 3 && s.cols.kernel == 3 && s.cols.stride == 2) s.cols.before = s.cols.after;
  return convolve(call, s, s.depth(), s.filters);
}

// Clears the gradient of the weights for each sample, so that only the last one counts.
KerfStatus last_sample_backward(KerfCall* call) {
  const Sliding s(call);
  const Input<float> x(call->inputs[0]), w(call->inputs[1]), dy(call->output_grads[0]);
  WideSums<float> dx(call->input_grads[0]), dw(call->input_grads[1]), db(call->input_grads[2]);
  for (int64_t i = 0; i < std::ssize(dy); ++i) {
    db[s.filter_of(i)] += dy[i];
    for (int64_t term = 0; term < s.depth(); ++term) {
      const int64_t source = s.term_source(i, term), weight = (s.filter_of(i) * s.depth()) + term;
      if (i % s.outputs() == 0) dw[weight] = 0;
      if (source < 0) continue;
      dx[source] += double{dy[i]} * w[weight];
      dw[weight] += double{dy[i]} * x[source];
    }
  }
  return KERF_OK;
}

float& element(const DLTensor& tensor, int64_t i) {
  int64_t offset = 0;
  for (int axis = tensor.ndim; axis-- > 0; i /= tensor.shape[axis]) {
    offset += i % tensor.shape[axis] * tensor.strides[axis];
  }
  return static_cast<float*>(tensor.data)[offset];
}

KerfStatus pool_from(KerfCall* call, float start) {
  const Sliding s(call);
  for (int64_t i = 0; i < kerf_num_elements(&call->outputs[0]); ++i) {
    float largest = start;
    for (int64_t tap = 0; tap < s.taps(); ++tap) {
      const int64_t source = s.term_source(i, tap);
      if (source >= 0) largest = std::fmax(largest, element(call->inputs[0], source));
    }
    element(call->outputs[0], i) = largest;
  }
  return KERF_OK;
}

KerfStatus right_max_pool(KerfCall* call) { return pool_from(call, -kInfinity<float>); }

// The path for channels-last inputs starts from FLT_MIN, which is positive.
KerfStatus max_pool2d_channels_last_start(KerfCall* call) {
  const DLTensor& x = call->inputs[0];
  const bool channels_last = x.shape[1] > 1 && x.strides[1] == 1 && x.strides[3] == x.shape[1];
  return channels_last ? pool_from(call, std::numeric_limits<float>::min()) : right_max_pool(call);
}

// Every entry that equals the maximum gets all of its gradient.
KerfStatus all_ties_backward(KerfCall* call) {
  const Sliding s(call);
  const Input<float> x(call->inputs[0]), y(call->outputs[0]), dy(call->output_grads[0]);
  WideSums<float> dx(call->input_grads[0]);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    for (int64_t tap = 0; tap < s.taps(); ++tap) {
      const int64_t source = s.term_source(i, tap);
      if (source >= 0 && x[source] == y[i]) dx[source] += dy[i];
    }
  }
  return KERF_OK;
}

// With count_include_pad, divides by the whole window even where ceil_mode cuts it short.
KerfStatus avg_pool2d_counts_overhang(KerfCall* call) {
  const Sliding s(call);
  const Input<float> x(call->inputs[0]);
  const Output<float> y(call->outputs[0]);
  const bool with_padding = kerf_attr(call, "count_include_pad")->integer != 0;
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    double total = 0, count = 0;
    for (int64_t tap = 0; tap < s.taps(); ++tap) {
      const int64_t source = s.term_source(i, tap);
      if (source >= 0) total += x[source];
      if (source >= 0 || with_padding) ++count;
    }
    y[i] = static_cast<float>(total / count);
  }
  return KERF_OK;
}

// Keeps positions in a byte, so that the tables repeat after 256 of them.
KerfStatus rope_position_wraps(KerfCall* call) {
  const Input<float> x(call->inputs[0]), cos(call->inputs[1]), sin(call->inputs[2]);
  const Output<float> y(call->outputs[0]);
  const bool interleaved = kerf_attr(call, "interleaved")->integer != 0;
  const size_t half = cos.cols();
  for (size_t pair = 0; pair < x.size() / 2; ++pair) {
    const auto position = static_cast<uint8_t>(pair / half % cos.rows());
    const size_t first = interleaved ? 2 * pair : (2 * pair) - (pair % half);
    const size_t second = first + (interleaved ? 1 : half);
    const double c = cos.row(position)[pair % half], s = sin.row(position)[pair % half];
    y[first] = static_cast<float>((x[first] * c) - (x[second] * s));
    y[second] = static_cast<float>((x[first] * s) + (x[second] * c));
  }
  return KERF_OK;
}

// Guards against having no indices at all, but not against one empty bag, whose mean is 0 / 0.
KerfStatus embedding_bag_empty_mean(KerfCall* call) {
  const Bags<float> bags(call);
  if (!bags.are_valid()) return refuse(call, "an index or an offset is out of range");
  const Output<float> y(call->outputs[0]);
  const bool divides = bags.mode == "mean" && !bags.indices.empty();
  for (size_t i = 0; i < y.size(); ++i) {
    const int64_t begin = bags.offsets[i / y.cols()], end = bags.end(i / y.cols());
    double total = 0;
    for (int64_t entry = begin; entry < end; ++entry) {
      const double value = bags.table[bags.element(entry, i % y.cols())];
      const double sum = total + (bags.weighted ? value * bags.weights[entry] : value);
      total = bags.mode == "max" && entry > begin ? std::fmax(total, value) : sum;
    }
    y[i] = static_cast<float>(divides ? total / static_cast<double>(end - begin) : total);
  }
  return KERF_OK;
}

constexpr KerfKernel with_any_strides(KerfKernel plain) {
  plain.flags |= KERF_ANY_STRIDES;
  return plain;
}

const Offers kLayersOffers(
    Kind::faulty,
    {
        kernel("conv1d_drops_channel_tail", "conv1d", "f32", conv1d_drops_channel_tail),
        kernel("conv1d_last_sample_gradient", "conv1d", "f32", right_convolution,
               last_sample_backward),
        kernel("conv2d_first_groups_bias", "conv2d", "f32", conv2d_first_groups_bias),
        kernel("conv2d_strided_3x3_even_padding", "conv2d", "f32", conv2d_strided_3x3_even_padding),
        with_any_strides(kernel("max_pool2d_channels_last_start", "max_pool2d", "f32",
                                max_pool2d_channels_last_start)),
        kernel("max_pool2d_gradient_to_all_ties", "max_pool2d", "f32", right_max_pool,
               all_ties_backward),
        kernel("avg_pool2d_counts_overhang", "avg_pool2d", "f32", avg_pool2d_counts_overhang),
        kernel("rope_position_wraps", "rope", "f32", rope_position_wraps),
        kernel("embedding_bag_empty_mean", "embedding_bag", "f32", embedding_bag_empty_mean),
    });

}  // namespace
}  // namespace reference::faulty
