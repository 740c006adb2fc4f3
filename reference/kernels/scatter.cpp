#include "kernels/indexing.h"

namespace reference {
namespace {

// These say whether an update replaces what its place holds.
struct Always {
  static bool wins(auto /*update*/, auto /*held*/) { return true; }
};
template <bool kLargest>
struct IfExtreme {
  static bool wins(auto update, auto held) { return displaces<kLargest>(update, held); }
};

constexpr size_t kNoUpdate = SIZE_MAX;

// Fills y, and gives for each of its elements the update that it is a copy of.
template <class T, class Rule>
std::vector<size_t> replace(const KerfCall* call, std::span<T> y) {
  const Input<T> x(call->inputs[0]);
  const Input<T> updates(call->inputs[2]);
  std::copy(x.all().begin(), x.all().end(), y.begin());
  std::vector<size_t> winners(y.size(), kNoUpdate);
  for_each_route(call, [&](size_t i, size_t place) {
    if (!Rule::wins(updates[i], y[place])) return;
    y[place] = updates[i];
    winners[place] = i;
  });
  return winners;
}

template <class T, class Rule>
KerfStatus replace_forward(KerfCall* call) {
  const Output<T> y(call->outputs[0]);
  replace<T, Rule>(call, y.all());
  return KERF_OK;
}

template <class Real, class Rule>
KerfStatus replace_backward(KerfCall* call) {
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dupdates(call->input_grads[2]);
  std::vector<Real> y(dy.size());
  const std::vector<size_t> winners = replace<Real, Rule>(call, y);
  for (size_t i = 0; i < dx.size(); ++i) dx[i] = winners[i] == kNoUpdate ? dy[i] : 0;
  for_each_route(
      call, [&](size_t i, size_t place) { dupdates[i] = winners[place] == i ? dy[place] : 0; });
  return KERF_OK;
}

template <class T, int kSign>
KerfStatus add_forward(KerfCall* call) {
  const Input<T> x(call->inputs[0]);
  const Input<T> updates(call->inputs[2]);
  const Output<T> y(call->outputs[0]);
  std::vector<Total<T>> totals(x.all().begin(), x.all().end());
  for_each_route(call, [&](size_t i, size_t place) {
    totals[place] += static_cast<Total<T>>(updates[i]) * kSign;
  });
  for (size_t i = 0; i < y.size(); ++i) y[i] = static_cast<T>(totals[i]);
  return KERF_OK;
}

template <class Real, int kSign>
KerfStatus add_backward(KerfCall* call) {
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const Output<Real> dupdates(call->input_grads[2]);
  std::copy(dy.all().begin(), dy.all().end(), dx.all().begin());
  for_each_route(call, [&](size_t i, size_t place) { dupdates[i] = dy[place] * kSign; });
  return KERF_OK;
}

template <class Rule>
KerfKernel replacing(const char* op, const char* settings = nullptr) {
  const auto forward = [](KerfCall* call) {
    return dispatch_checked(call, call->inputs[0], replace_forward<float, Rule>,
                            replace_forward<double, Rule>, replace_forward<int64_t, Rule>);
  };
  const auto backward = [](KerfCall* call) {
    return dispatch(call, replace_backward<float, Rule>, replace_backward<double, Rule>);
  };
  return offer(op, nullptr, kFloatsAndIntegers, forward, backward, settings);
}

template <int kSign>
KerfKernel adding(const char* op) {
  const auto forward = [](KerfCall* call) {
    return dispatch_checked(call, call->inputs[0], add_forward<float, kSign>,
                            add_forward<double, kSign>, add_forward<int64_t, kSign>);
  };
  const auto backward = [](KerfCall* call) {
    return dispatch(call, add_backward<float, kSign>, add_backward<double, kSign>);
  };
  return offer(op, nullptr, kFloatsAndIntegers, forward, backward);
}

const Offers kScatterOffers(Kind::correct,
                            {
                                replacing<Always>("scatter_update"),
                                replacing<IfExtreme<false>>("scatter_min", "max.nan=propagate"),
                                replacing<IfExtreme<true>>("scatter_max", "max.nan=propagate"),
                                adding<1>("scatter_add"),
                                adding<-1>("scatter_sub"),
                            });

}  // namespace
}  // namespace reference
