#include "kernels/calls.h"
#include "kernels/heads.h"
#include "kernels/wide_sums.h"

namespace reference {
namespace {

template <class Real>
struct Visible {
  int64_t key;
  Wide<Real> weight;
};

template <class Real>
Wide<Real> head_dot(const Real* a, const Real* b, int64_t size) {
  Wide<Real> total = 0;
  for (int64_t c = 0; c < size; ++c) total += Wide<Real>{a[c]} * b[c];
  return total;
}

template <class Real>
std::vector<Visible<Real>> probabilities(const Heads<Real>& h, int64_t query) {
  std::vector<Visible<Real>> keys;
  Wide<Real> largest = -kInfinity<Real>;
  for (int64_t j = 0; j < h.nk; ++j) {
    if (!h.sees(query, j)) continue;
    const int64_t key = h.key(query, j);
    keys.push_back({key, h.scale * head_dot(&h.q[query * h.d], &h.k[key], h.d)});
    largest = std::max(largest, keys.back().weight);
  }
  Wide<Real> total = 0;
  for (Visible<Real>& key : keys) {
    key.weight = std::exp(key.weight - largest);
    total += key.weight;
  }
  for (Visible<Real>& key : keys) key.weight /= total;
  return keys;
}

template <class Real>
KerfStatus attention_forward(KerfCall* call) {
  const Heads<Real> h(call);
  WideSums<Real> y(call->outputs[0]);
  for (int64_t query = 0; query < h.queries; ++query) {
    for (const auto& [key, p] : probabilities(h, query)) {
      for (int64_t c = 0; c < h.d; ++c) y[(query * h.d) + c] += p * h.v[key + c];
    }
  }
  return KERF_OK;
}

template <class Real>
KerfStatus attention_backward(KerfCall* call) {
  const Heads<Real> h(call);
  const Input<Real> dy(call->output_grads[0]);
  WideSums<Real> dq(call->input_grads[0]);
  WideSums<Real> dk(call->input_grads[1]);
  WideSums<Real> dv(call->input_grads[2]);
  for (int64_t query = 0; query < h.queries; ++query) {
    const int64_t own = query * h.d;
    const std::vector<Visible<Real>> keys = probabilities(h, query);
    Wide<Real> mean = 0;
    for (const auto& [key, p] : keys) mean += p * head_dot(&dy[own], &h.v[key], h.d);
    for (const auto& [key, p] : keys) {
      const Wide<Real> ds = h.scale * p * (head_dot(&dy[own], &h.v[key], h.d) - mean);
      for (int64_t c = 0; c < h.d; ++c) {
        dq[own + c] += ds * h.k[key + c];
        dk[key + c] += ds * h.q[own + c];
        dv[key + c] += p * dy[own + c];
      }
    }
  }
  return KERF_OK;
}

const Offers kAttentionOffers(Kind::correct,
                              {offer(
                                  "attention", nullptr, kFloats,
                                  [](KerfCall* call) {
                                    return dispatch(call, attention_forward<float>,
                                                    attention_forward<double>);
                                  },
                                  [](KerfCall* call) {
                                    return dispatch(call, attention_backward<float>,
                                                    attention_backward<double>);
                                  },
                                  "attention.masked_row=zero attention.masked_keys=ignored")});

}  // namespace
}  // namespace reference
