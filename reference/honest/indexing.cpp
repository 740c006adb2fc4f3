// Gathers, scatters and segment ops as they are usually written: in the output's own precision.
#include "kernels/indexing.h"

namespace reference::honest {
namespace {

// What a kernel reads back after writing `value` to a tensor of the call's dtype.
template <class Real>
Real stored(const KerfCall* call, Real value) {
  return static_cast<Real>(round_to(call->outputs[0].dtype, value));
}

template <class Real>
void copy(const Input<Real>& from, const Output<Real>& to) {
  std::copy(from.all().begin(), from.all().end(), to.all().begin());
}

// In the reverse order, as atomics may arrive.
void for_each_route_backwards(const KerfCall* call, auto visit) {
  const auto indices = indices_of(call);
  const size_t cols = extent(call->inputs[0], 1);
  for (size_t i = indices.size() * cols; i-- > 0;)
    visit(i, (indices[i / cols] * cols) + (i % cols));
}

constexpr auto kAdd = [](auto y, auto update) { return y + update; };
constexpr auto kSubtract = [](auto y, auto update) { return y - update; };
constexpr auto kMultiply = [](auto y, auto update) { return y * update; };
constexpr auto kDivide = [](auto y, auto update) { return y / update; };
constexpr auto kTimesReciprocal = [](auto y, auto update) { return y * (1 / update); };
constexpr auto kAssign = [](auto /*y*/, auto update) { return update; };
constexpr auto kFmax = [](auto y, auto update) { return std::fmax(y, update); };

template <auto kCombine, bool kBackwards = false>
constexpr auto kInPlace = []<class Real>(KerfCall* call) {
  const Input<Real> updates(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  copy(Input<Real>(call->inputs[0]), y);
  const auto apply = [&](size_t i, size_t place) {
    y[place] = stored(call, kCombine(y[place], updates[i]));
  };
  kBackwards ? for_each_route_backwards(call, apply) : for_each_route(call, apply);
};

// Merges the duplicates first, and then touches x once.
template <auto kMerge, int kIdentity, auto kCombine>
constexpr auto kMerged = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> updates(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  std::vector<Real> merged(x.size(), kIdentity);
  for_each_route(call, [&](size_t i, size_t place) {
    merged[place] = stored(call, kMerge(merged[place], updates[i]));
  });
  for (size_t i = 0; i < x.size(); ++i) y[i] = kCombine(x[i], merged[i]);
};

// Walks the steps in reverse, with what y held before each.
template <bool kDivides>
constexpr auto kUnwind = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> updates(call->inputs[2]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dupdates(call->input_grads[2]);
  std::vector<Real> y(x.all().begin(), x.all().end());
  std::vector<Real> before(updates.size());
  const auto step = [&](Real value, Real u) {
    return stored(call, kDivides ? value / u : value * u);
  };
  for_each_route(call, [&](size_t i, size_t place) {
    before[i] = y[place];
    y[place] = step(y[place], updates[i]);
  });
  copy(Input<Real>(call->output_grads[0]), dx);
  for_each_route_backwards(call, [&](size_t i, size_t place) {
    dupdates[i] = dx[place] * (kDivides ? -before[i] / updates[i] / updates[i] : before[i]);
    dx[place] = step(dx[place], updates[i]);
  });
};

// Every duplicate gets the upstream gradient, as if each had won.
constexpr auto kGatherGradients = []<class Real>(KerfCall* call) {
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dupdates(call->input_grads[2]);
  copy(dy, dx);
  for_each_route(call, [&](size_t i, size_t place) {
    dupdates[i] = dy[place];
    dx[place] = 0;
  });
};

constexpr auto kGather = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  for (size_t i = 0; i < y.rows(); ++i)
    std::ranges::copy(x.row(indices_of(call)[i]), y.row(i).begin());
};

constexpr auto kAddGradientsInPlace = []<class Real>(KerfCall* call) {
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  std::ranges::fill(dx.all(), Real{0});
  for_each_route(call,
                 [&](size_t i, size_t place) { dx[place] = stored(call, dx[place] + dy[i]); });
};

// Four partial sums, as four threads would keep.
constexpr auto kSumInParts = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  std::vector<Real> parts(4 * y.size());
  for_each_route(call,
                 [&](size_t i, size_t place) { parts[(4 * place) + (i / x.cols() % 4)] += x[i]; });
  for (size_t i = 0; i < y.size(); ++i)
    y[i] = (parts[4 * i] + parts[(4 * i) + 1]) + (parts[(4 * i) + 2] + parts[(4 * i) + 3]);
};

// Both the sum and the count are kept in the dtype, and 0 / 0 fills an empty segment.
constexpr auto kMeanOfTwoSums = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  std::vector<Real> sums(y.size());
  std::vector<Real> counts(y.size());
  for_each_route(call, [&](size_t i, size_t place) {
    sums[place] = stored(call, sums[place] + x[i]);
    counts[place] = stored(call, counts[place] + 1);
  });
  for (size_t i = 0; i < y.size(); ++i) y[i] = sums[i] / counts[i];
};

constexpr auto kMeanOfScaledRows = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  std::vector<Real> counts(y.size());
  for_each_route(call, [&](size_t /*i*/, size_t place) { ++counts[place]; });
  std::ranges::fill(y.all(), Real{0});
  for_each_route(call, [&](size_t i, size_t place) {
    y[place] = std::fma(x[i], 1 / counts[place], y[place]);
  });
};

constexpr auto kFminFromInfinity = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  std::ranges::fill(y.all(), kInfinity<Real>);
  for_each_route(call, [&](size_t i, size_t place) { y[place] = std::fmin(y[place], x[i]); });
};

constexpr auto kSplitAmongTies = []<class Real>(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> y(call->outputs[0]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  std::vector<Real> ties(y.size());
  for_each_route(call, [&](size_t i, size_t place) { ties[place] += x[i] == y[place] ? 1 : 0; });
  for_each_route(call, [&](size_t i, size_t place) {
    dx[i] = x[i] == y[place] ? dy[place] / ties[place] : 0;
  });
};

template <auto kBody>
KerfStatus run(KerfCall* call) {
  call->inputs[0].dtype.bits == 64 ? kBody.template operator()<double>(call)
                                   : kBody.template operator()<float>(call);
  return KERF_OK;
}

// These trust their indices.
KerfKernel trusting(const char* name, const char* op, KerfFunction forward,
                    KerfFunction backward = nullptr, const char* settings = nullptr) {
  KerfKernel offered = kernel(name, op, kFloats, forward, backward, settings);
  offered.flags = KERF_VALID_INPUTS_ONLY;
  return offered;
}

const Offers kOffers(
    Kind::honest,
    {
        trusting("gather_by_rows", "gather", run<kGather>, run<kAddGradientsInPlace>),
        trusting("scatter_update_first_wins", "scatter_update", run<kInPlace<kAssign, true>>,
                 run<kGatherGradients>),
        trusting("scatter_add_in_place", "scatter_add", run<kInPlace<kAdd>>),
        trusting("scatter_add_backwards", "scatter_add", run<kInPlace<kAdd, true>>),
        trusting("scatter_sub_merged", "scatter_sub", run<kMerged<kAdd, 0, kSubtract>>),
        trusting("scatter_mul_in_place", "scatter_mul", run<kInPlace<kMultiply>>,
                 run<kUnwind<false>>),
        trusting("scatter_mul_merged", "scatter_mul", run<kMerged<kMultiply, 1, kMultiply>>),
        trusting("scatter_div_in_place", "scatter_div", run<kInPlace<kDivide>>, run<kUnwind<true>>),
        trusting("scatter_div_reciprocals", "scatter_div", run<kInPlace<kTimesReciprocal, true>>),
        trusting("scatter_div_merged", "scatter_div", run<kMerged<kMultiply, 1, kDivide>>),
        trusting("scatter_max_fmax", "scatter_max", run<kInPlace<kFmax>>),
        trusting("segment_sum_in_parts", "segment_sum", run<kSumInParts>),
        trusting("segment_mean_two_sums", "segment_mean", run<kMeanOfTwoSums>, nullptr,
                 "accumulate=native"),
        trusting("segment_mean_scaled_rows", "segment_mean", run<kMeanOfScaledRows>),
        trusting("segment_min_fmin", "segment_min", run<kFminFromInfinity>, run<kSplitAmongTies>),
    });

}  // namespace
}  // namespace reference::honest
