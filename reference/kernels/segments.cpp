#include "kernels/indexing.h"

namespace reference {
namespace {

// What each element of y is divided by: the size of its segment for a mean, and otherwise 1.
std::vector<int64_t> divisors(const KerfCall* call, bool mean) {
  std::vector<int64_t> counts(kerf_num_elements(call->outputs));
  for_each_route(call, [&](size_t /*i*/, size_t place) { ++counts[place]; });
  for (int64_t& count : counts) count = mean && count > 0 ? count : 1;
  return counts;
}

template <class T, bool kMean>
KerfStatus add_up(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  std::vector<Total<T>> totals(y.size());
  for_each_route(call, [&](size_t i, size_t place) { totals[place] += x[i]; });
  const std::vector<int64_t> counts = divisors(call, kMean);
  for (size_t i = 0; i < y.size(); ++i)
    y[i] = static_cast<T>(totals[i] / static_cast<Total<T>>(counts[i]));
  return KERF_OK;
}

template <class Real, bool kMean>
KerfStatus add_up_backward(KerfCall* call) {
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const std::vector<int64_t> counts = divisors(call, kMean);
  for_each_route(
      call, [&](size_t i, size_t place) { dx[i] = dy[place] / static_cast<Real>(counts[place]); });
  return KERF_OK;
}

constexpr size_t kEmpty = SIZE_MAX;

// For each element of y, the element of x that it is a copy of.
template <bool kLargest, class T>
std::vector<size_t> find_winners(const KerfCall* call, const Input<T>& x) {
  std::vector<size_t> winners(kerf_num_elements(call->outputs), kEmpty);
  for_each_route(call, [&](size_t i, size_t place) {
    if (winners[place] == kEmpty || displaces<kLargest>(x[i], x[winners[place]]))
      winners[place] = i;
  });
  return winners;
}

template <class T, bool kLargest>
KerfStatus extreme(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Output<T> y(call->outputs[0]);
  const std::vector<size_t> winners = find_winners<kLargest>(call, x);
  for (size_t i = 0; i < y.size(); ++i) y[i] = winners[i] == kEmpty ? 0 : x[winners[i]];
  return KERF_OK;
}

template <class Real, bool kLargest>
KerfStatus extreme_backward(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const std::vector<size_t> winners = find_winners<kLargest>(call, x);
  for_each_route(call,
                 [&](size_t i, size_t place) { dx[i] = winners[place] == i ? dy[place] : 0; });
  return KERF_OK;
}

template <bool kMean>
KerfKernel adding(const char* op, const char* dtypes, const char* settings = nullptr) {
  const auto forward = [](KerfCall* call) {
    return dispatch_checked(call, call->outputs[0], add_up<float, kMean>, add_up<double, kMean>,
                            add_up<int64_t, false>);
  };
  const auto backward = [](KerfCall* call) {
    return dispatch(call, add_up_backward<float, kMean>, add_up_backward<double, kMean>);
  };
  return offer(op, nullptr, dtypes, forward, backward, settings);
}

template <bool kLargest>
KerfKernel choosing(const char* op) {
  const auto forward = [](KerfCall* call) {
    return dispatch_checked(call, call->outputs[0], extreme<float, kLargest>,
                            extreme<double, kLargest>, extreme<int64_t, kLargest>);
  };
  const auto backward = [](KerfCall* call) {
    return dispatch(call, extreme_backward<float, kLargest>, extreme_backward<double, kLargest>);
  };
  return offer(op, nullptr, kFloatsAndIntegers, forward, backward,
               "max.nan=propagate segment_max.empty=zero");
}

const Offers kSegmentsOffers(Kind::correct,
                             {
                                 adding<false>("segment_sum", kFloatsAndIntegers),
                                 adding<true>("segment_mean", kFloats, "segment_mean.empty=zero"),
                                 choosing<false>("segment_min"),
                                 choosing<true>("segment_max"),
                             });

}  // namespace
}  // namespace reference
