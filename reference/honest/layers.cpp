#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/bags.h"
#include "kernels/calls.h"
#include "kernels/sliding.h"

namespace reference::honest {
namespace {

// The column of the unfolded input for element `i` of y, with zeros for the padding.
template <class Real>
std::vector<Real> column_of(const Sliding& s, const Input<Real>& x, int64_t i) {
  std::vector<Real> column(s.depth());
  for (int64_t term = 0; term < s.depth(); ++term) {
    if (const int64_t source = s.term_source(i, term); source >= 0) column[term] = x[source];
  }
  return column;
}

template <class Real>
KerfStatus im2col(KerfCall* call) {
  const Sliding s(call);
  const Input<Real> x(call->inputs[0]), w(call->inputs[1]), bias(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const std::vector<Real> column = column_of(s, x, i);
    const Real* weights = &w[s.filter_of(i) * s.depth()];
    std::array<Real, 8> lanes{};
    for (size_t term = 0; term < column.size(); ++term) {
      lanes[term % lanes.size()] += column[term] * weights[term];
    }
    const Real product = std::accumulate(lanes.begin(), lanes.end(), Real{0});
    y[i] = static_cast<Real>(round_to(call->inputs[0].dtype, product)) + bias[s.filter_of(i)];
  }
  return KERF_OK;
}

template <class Real>
KerfStatus col2im(KerfCall* call) {
  const Sliding s(call);
  const Input<Real> x(call->inputs[0]), w(call->inputs[1]), dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]), dw(call->input_grads[1]), db(call->input_grads[2]);
  for (const std::span<Real> gradient : {dx.all(), dw.all(), db.all()})
    std::ranges::fill(gradient, 0);
  for (int64_t i = 0; i < std::ssize(dy); ++i) {
    const std::vector<Real> column = column_of(s, x, i);
    db[s.filter_of(i)] += dy[i];
    for (int64_t term = 0; term < s.depth(); ++term) {
      const int64_t weight = (s.filter_of(i) * s.depth()) + term, source = s.term_source(i, term);
      dw[weight] += dy[i] * column[term];
      if (source >= 0)
        dx[source] += static_cast<Real>(round_to(call->inputs[0].dtype, dy[i] * w[weight]));
    }
  }
  return KERF_OK;
}

// Starts from the bias, and adds a shifted image for each weight, with the channels innermost.
template <class Real>
KerfStatus shifted_images(KerfCall* call) {
  const Sliding s(call);
  const Input<Real> x(call->inputs[0]), w(call->inputs[1]), bias(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  for (int64_t i = 0; i < std::ssize(y); ++i) y[i] = bias[s.filter_of(i)];
  for (int64_t step = s.depth(); step-- > 0;) {
    const int64_t term = (step % s.group_channels * s.taps()) + (step / s.group_channels);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      const int64_t source = s.term_source(i, term);
      if (source >= 0) y[i] = std::fma(x[source], w[(s.filter_of(i) * s.depth()) + term], y[i]);
    }
  }
  return KERF_OK;
}

template <class Real>
KerfStatus max_by_fmax(KerfCall* call) {
  const Sliding s(call);
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  std::ranges::fill(y.all(), -kInfinity<Real>);
  for (int64_t tap = 0; tap < s.taps(); ++tap) {
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      if (const int64_t source = s.term_source(i, tap); source >= 0)
        y[i] = std::fmax(y[i], x[source]);
    }
  }
  return KERF_OK;
}

template <class Real>
KerfStatus share_among_ties(KerfCall* call) {
  const Sliding s(call);
  const Input<Real> x(call->inputs[0]), y(call->outputs[0]), dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  std::ranges::fill(dx.all(), 0);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    std::vector<int64_t> ties;
    for (int64_t tap = 0; tap < s.taps(); ++tap) {
      const int64_t source = s.term_source(i, tap);
      if (source >= 0 && x[source] == y[i]) ties.push_back(source);
    }
    for (const int64_t source : ties) dx[source] += dy[i] / static_cast<Real>(ties.size());
  }
  return KERF_OK;
}

// The reciprocal of the number of positions that count along one axis.
template <class Real>
Real share_along(const KerfCall* call, const SlidingAxis& axis, int64_t output) {
  const bool with_padding = kerf_attr(call, "count_include_pad")->integer != 0;
  const int64_t start = axis.position(output, 0);
  const int64_t end = std::min(start + axis.kernel, axis.size + (with_padding ? axis.after : 0));
  return 1 / static_cast<Real>(end - (with_padding ? start : std::max<int64_t>(start, 0)));
}

template <class Real>
KerfStatus mean_of_row_means(KerfCall* call) {
  const Sliding s(call);
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const std::vector<Real> window = column_of(s, x, i);
    const Real across = share_along<Real>(call, s.cols, i % s.cols.out);
    Real total = 0;
    for (auto row = window.begin(); row != window.end(); row += s.cols.kernel) {
      total += std::accumulate(row, row + s.cols.kernel, Real{0}) * across;
    }
    y[i] = total * share_along<Real>(call, s.rows, i % s.outputs() / s.cols.out);
  }
  return KERF_OK;
}

// x·cos + rotate_half(x)·sin, with each product stored.
template <class Real>
KerfStatus rotate_half(KerfCall* call) {
  const Input<Real> x(call->inputs[0]), cos(call->inputs[1]), sin(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  const bool interleaved = kerf_attr(call, "interleaved")->integer != 0;
  const size_t half = cos.cols(), gap = interleaved ? 1 : half;
  const auto stored = [&](Real v) { return static_cast<Real>(round_to(call->inputs[0].dtype, v)); };
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t angle = (interleaved ? i / 2 : (i / (2 * half) * half) + (i % half)) % cos.size();
    const Real partner = i / gap % 2 == 0 ? -x[i + gap] : x[i - gap];
    y[i] = stored(x[i] * cos[angle]) + stored(partner * sin[angle]);
  }
  return KERF_OK;
}

template <class Real>
void add_bag(const Bags<Real>& bags, size_t bag, std::span<Real> y) {
  const int64_t begin = bags.offsets[bag], end = bags.end(bag);
  const bool largest = bags.mode == "max" && end > begin;
  const Real share = bags.mode == "mean" ? 1 / static_cast<Real>(end - begin) : 1;
  std::ranges::fill(y, largest ? kNaN<Real> : 0);
  for (int64_t entry = end; entry-- > begin;) {
    const Real factor = bags.weighted ? bags.weights[entry] : share;
    for (size_t col = 0; col < y.size(); ++col) {
      const Real value = bags.table[bags.element(entry, col)];
      y[col] = largest ? std::fmax(y[col], value) : std::fma(factor, value, y[col]);
    }
  }
}

template <class Real>
KerfStatus bags_by_axpy(KerfCall* call) {
  const Bags<Real> bags(call);
  if (!bags.are_valid()) return refuse(call, "an index or an offset is out of range");
  const Output<Real> y(call->outputs[0]);
  for (size_t bag = 0; bag < y.rows(); ++bag) add_bag(bags, bag, y.row(bag));
  return KERF_OK;
}

template <KerfFunction kInFloat, KerfFunction kInDouble>
KerfStatus either(KerfCall* call) {
  return dispatch(call, kInFloat, kInDouble);
}

constexpr KerfFunction kIm2col = either<im2col<float>, im2col<double>>;
constexpr KerfFunction kCol2im = either<col2im<float>, col2im<double>>;
constexpr KerfFunction kShifted = either<shifted_images<float>, shifted_images<double>>;

const Offers kOffers(
    Kind::honest,
    {
        kernel("conv1d_im2col", "conv1d", kFloats, kIm2col, kCol2im, "rounding=op"),
        kernel("conv2d_im2col", "conv2d", kFloats, kIm2col, kCol2im, "rounding=op"),
        kernel("conv1d_shifted_images", "conv1d", kFloats, kShifted),
        kernel("conv2d_shifted_images", "conv2d", kFloats, kShifted),
        kernel("max_pool2d_fmax", "max_pool2d", kFloats,
               either<max_by_fmax<float>, max_by_fmax<double>>,
               either<share_among_ties<float>, share_among_ties<double>>),
        kernel("avg_pool2d_separable", "avg_pool2d", kFloats,
               either<mean_of_row_means<float>, mean_of_row_means<double>>),
        kernel("rope_rotate_half", "rope", kFloats, either<rotate_half<float>, rotate_half<double>>,
               nullptr, "rounding=op"),
        kernel("embedding_bag_axpy", "embedding_bag", kFloats,
               either<bags_by_axpy<float>, bags_by_axpy<double>>),
    });

}  // namespace
}  // namespace reference::honest
