// The arguments of attention. Queries and keys are numbered through all samples and heads.
#pragma once

#include <cmath>
#include <string_view>

#include "kernels/tensors.h"

namespace reference {

template <class Real>
struct Heads {
  explicit Heads(const KerfCall* call)
      : q(call->inputs[0]),
        k(call->inputs[1]),
        v(call->inputs[2]),
        mask(elements<const uint8_t>(call->inputs[3])),
        nq(call->inputs[0].shape[2]),
        nk(call->inputs[1].shape[2]),
        d(call->inputs[0].shape[3]),
        queries(std::ssize(q) / d),
        group(call->inputs[0].shape[1] / call->inputs[1].shape[1]),
        scale(kerf_attr(call, "scale")->real) {
    if (scale == 0) scale = 1 / std::sqrt(static_cast<Wide<Real>>(d));
    const std::string_view causal = kerf_attr(call, "causal")->text;
    lookahead = causal == "none" ? nk : causal == "top_left" ? 0 : nk - nq;
  }

  [[nodiscard]] bool sees(int64_t query, int64_t j) const {
    const int64_t i = query % nq;
    return j <= i + lookahead && mask[(i * nk) + j] != 0;
  }
  // Where key j of a query's kv head starts.
  [[nodiscard]] int64_t key(int64_t query, int64_t j) const {
    return ((query / nq / group * nk) + j) * d;
  }

  Input<Real> q, k, v;
  std::span<const uint8_t> mask;
  int64_t nq, nk, d, queries, group;
  int64_t lookahead = 0;
  Wide<Real> scale;
};

}  // namespace reference
