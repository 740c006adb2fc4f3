#include <algorithm>
#include <numbers>

#include "kernels/calls.h"
#include "kernels/heads.h"

namespace reference::honest {
namespace {

template <class Real>
Real dot(const Real* a, const Real* b, int64_t size) {
  Real total = 0;
  for (int64_t c = 0; c < size; ++c) total = std::fma(a[c], b[c], total);
  return total;
}

// The mask is added, or else the lowest number takes the place of a masked score.
template <class Real>
std::vector<Real> softmax_row(const Heads<Real>& h, int64_t query, bool finite_mask) {
  std::vector<Real> p(h.nk);
  Real largest = -kInfinity<Real>, total = 0;
  for (int64_t j = 0; j < h.nk; ++j) {
    p[j] = dot(&h.q[query * h.d], &h.k[h.key(query, j)], h.d) * static_cast<Real>(h.scale);
    if (!h.sees(query, j)) {
      p[j] = finite_mask ? std::numeric_limits<Real>::lowest() : p[j] - kInfinity<Real>;
    }
    largest = std::max(largest, p[j]);
  }
  for (Real& weight : p) total += weight = std::exp(weight - largest);
  for (Real& weight : p) weight *= 1 / total;
  return p;
}

template <class Real, bool kFiniteMask>
KerfStatus naive(KerfCall* call) {
  const Heads<Real> h(call);
  const Output<Real> y(call->outputs[0]);
  std::ranges::fill(y.all(), 0);
  for (int64_t query = 0; query < h.queries; ++query) {
    const std::vector<Real> p = softmax_row(h, query, kFiniteMask);
    for (int64_t i = 0; i < h.nk * h.d; ++i) {
      y[(query * h.d) + (i % h.d)] += p[i / h.d] * h.v[h.key(query, 0) + i];
    }
  }
  return KERF_OK;
}

template <class Real>
struct Gradients {
  explicit Gradients(const KerfCall* call)
      : dy(call->output_grads[0]),
        dq(call->input_grads[0]),
        dk(call->input_grads[1]),
        dv(call->input_grads[2]) {
    for (const std::span<Real> gradient : {dq.all(), dk.all(), dv.all()}) {
      std::ranges::fill(gradient, 0);
    }
  }

  Real dp(const Heads<Real>& h, int64_t query, int64_t j) const {
    return dot(&dy[query * h.d], &h.v[h.key(query, j)], h.d);
  }
  void add(const Heads<Real>& h, int64_t query, int64_t j, Real p, Real mean) const {
    const Real ds = p * (dp(h, query, j) - mean) * static_cast<Real>(h.scale);
    for (int64_t c = 0, own = query * h.d, key = h.key(query, j); c < h.d; ++c) {
      dq[own + c] += ds * h.k[key + c];
      dk[key + c] += ds * h.q[own + c];
      dv[key + c] += p * dy[own + c];
    }
  }

  Input<Real> dy;
  Output<Real> dq, dk, dv;
};

template <class Real>
KerfStatus naive_backward(KerfCall* call) {
  const Heads<Real> h(call);
  const Gradients<Real> gradients(call);
  for (int64_t query = 0; query < h.queries; ++query) {
    const std::vector<Real> p = softmax_row(h, query, false);
    Real mean = 0;
    for (int64_t j = 0; j < h.nk; ++j) mean += p[j] * gradients.dp(h, query, j);
    for (int64_t j = 0; j < h.nk; ++j) gradients.add(h, query, j, p[j], mean);
  }
  return KERF_OK;
}

struct Style {
  int64_t tile = 64;
  bool exp2 = false;        // with the scale and log2(e) folded into q
  bool normalised = false;  // after every tile
  bool narrow_p = false;    // rounded to the dtype before the product with v
};

template <class Real>
class Online {
 public:
  Online(const KerfCall* call, const Heads<Real>& h, int64_t query, Style style)
      : h_(h), query_(query), style_(style), dtype_(call->inputs[0].dtype), sum_(h.d) {
    const auto scale = static_cast<Real>(h.scale);
    const Real on_q = style.exp2 ? scale * std::numbers::log2e_v<Real> : 1;
    on_scores_ = style.exp2 ? 1 : scale;
    for (int64_t c = 0; c < h.d; ++c) q_.push_back(narrowed(h.q[(query * h.d) + c] * on_q));
  }

  void add_keys(int64_t from, int64_t to) {
    for (; from < to; from += style_.tile) add_tile(from, std::min(from + style_.tile, to));
  }
  [[nodiscard]] Real result(int64_t c) const {
    return style_.normalised || total_ == 0 ? sum_[c] : sum_[c] / total_;
  }
  [[nodiscard]] Real logsumexp() const { return largest_ + std::log(total_); }

 private:
  [[nodiscard]] Real power(Real x) const { return style_.exp2 ? std::exp2(x) : std::exp(x); }
  [[nodiscard]] Real narrowed(Real x) const {
    return style_.narrow_p ? static_cast<Real>(round_to(dtype_, x)) : x;
  }

  void add_tile(int64_t from, int64_t to) {
    std::vector<Real> scores(to - from, -kInfinity<Real>);
    Real largest = largest_;
    for (int64_t j = from; j < to; ++j) {
      if (!h_.sees(query_, j)) continue;
      scores[j - from] = dot(q_.data(), &h_.k[h_.key(query_, j)], h_.d) * on_scores_;
      largest = std::max(largest, scores[j - from]);
    }
    const Real shift = largest == -kInfinity<Real> ? 0 : largest;
    const Real rescale = power(largest_ - shift);
    largest_ = largest;
    total_ *= rescale;
    for (Real& sum : sum_) sum *= style_.normalised ? total_ : rescale;
    for (int64_t j = from; j < to; ++j) {
      const Real p = power(scores[j - from] - shift), factor = narrowed(p);
      total_ += p;
      for (int64_t c = 0; c < h_.d; ++c) sum_[c] += factor * h_.v[h_.key(query_, j) + c];
    }
    if (!style_.normalised || total_ == 0) return;
    for (Real& sum : sum_) sum *= 1 / total_;
  }

  const Heads<Real>& h_;
  int64_t query_;
  Style style_;
  DLDataType dtype_;
  std::vector<Real> q_, sum_;
  Real on_scores_, largest_ = -kInfinity<Real>, total_ = 0;
};

template <class Real>
KerfStatus tiled_in(KerfCall* call, Style style) {
  const Heads<Real> h(call);
  const Output<Real> y(call->outputs[0]);
  for (int64_t query = 0; query < h.queries; ++query) {
    Online<Real> row(call, h, query, style);
    row.add_keys(0, h.nk);
    for (int64_t c = 0; c < h.d; ++c) y[(query * h.d) + c] = row.result(c);
  }
  return KERF_OK;
}

template <Style kStyle>
KerfStatus tiled(KerfCall* call) {
  const bool doubles = call->inputs[0].dtype.bits == 64;
  return doubles ? tiled_in<double>(call, kStyle) : tiled_in<float>(call, kStyle);
}

// Computes the probabilities again from the logsumexp, and their mean slope from the stored result.
template <class Real>
KerfStatus flash_backward(KerfCall* call) {
  const Heads<Real> h(call);
  const Input<Real> y(call->outputs[0]);
  const Gradients<Real> gradients(call);
  for (int64_t query = 0; query < h.queries; ++query) {
    Online<Real> row(call, h, query, {});
    row.add_keys(0, h.nk);
    const Real mean = dot(&gradients.dy[query * h.d], &y[query * h.d], h.d);
    for (int64_t j = 0; j < h.nk; ++j) {
      if (!h.sees(query, j)) continue;
      const Real product = dot(&h.q[query * h.d], &h.k[h.key(query, j)], h.d);
      const Real p = std::exp(std::fma(product, static_cast<Real>(h.scale), -row.logsumexp()));
      gradients.add(h, query, j, p, mean);
    }
  }
  return KERF_OK;
}

// As in decoding: each half of the keys has its own softmax, and logsumexps weigh the two.
template <class Real>
KerfStatus split_keys(KerfCall* call) {
  const Heads<Real> h(call);
  const Output<Real> y(call->outputs[0]);
  for (int64_t query = 0; query < h.queries; ++query) {
    Online<Real> first(call, h, query, {}), second = first;
    first.add_keys(0, h.nk / 2);
    second.add_keys(h.nk / 2, h.nk);
    const Real largest = std::max(first.logsumexp(), second.logsumexp());
    const Real a = std::exp(first.logsumexp() - largest),
               b = std::exp(second.logsumexp() - largest);
    for (int64_t c = 0; c < h.d; ++c) {
      y[(query * h.d) + c] = ((a * first.result(c)) + (b * second.result(c))) / (a + b);
    }
  }
  return KERF_OK;
}

template <KerfFunction kInFloat, KerfFunction kInDouble>
KerfStatus either(KerfCall* call) {
  return dispatch(call, kInFloat, kInDouble);
}

constexpr KerfFunction kFlashBackward = either<flash_backward<float>, flash_backward<double>>;

const Offers kOffers(
    Kind::honest,
    {
        kernel("attention_naive", "attention", kFloats,
               either<naive<float, false>, naive<double, false>>,
               either<naive_backward<float>, naive_backward<double>>),
        kernel("attention_lowest_mask", "attention", kFloats,
               either<naive<float, true>, naive<double, true>>),
        kernel("attention_online", "attention", kFloats, tiled<Style{.tile = 1}>, kFlashBackward),
        kernel("attention_running_mean", "attention", kFloats,
               tiled<Style{.tile = 1, .normalised = true}>),
        kernel("attention_tiles_of_4", "attention", kFloats, tiled<Style{.tile = 4, .exp2 = true}>,
               kFlashBackward),
        kernel("attention_tiles_of_512", "attention", kFloats, tiled<Style{.tile = 512}>),
        kernel("attention_narrow_tiles_of_16", "attention", kFloats,
               tiled<Style{.tile = 16, .exp2 = true, .narrow_p = true}>, kFlashBackward,
               "rounding=op"),
        kernel("attention_split_keys", "attention", kFloats,
               either<split_keys<float>, split_keys<double>>),
    });

}  // namespace
}  // namespace reference::honest
