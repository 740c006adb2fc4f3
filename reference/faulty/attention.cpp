#include <algorithm>

#include "kernels/calls.h"
#include "kernels/heads.h"

namespace reference::faulty {
namespace {

enum class Slip : uint8_t {
  masked_first_block,  // subtracts a running maximum that is still -inf
  finite_mask,         // masks with -1e9
  no_rescale,          // rescales the sum of the weights, but not that of the values
  kv_head_modulo,      // takes head % kv_heads for head / group
  causal_corner,       // aligns every causal mask to the top left
  narrow_weights,      // rounds the weights to f16 in an f32 kernel
};

class QueryRow {
 public:
  QueryRow(const Heads<float>& h, int64_t query, int64_t first_key, Slip slip)
      : h_(h), query_(query), first_key_(first_key), slip_(slip), sums_(h.d) {}

  void add_block(int64_t from, int64_t to) {
    double largest = largest_;
    for (int64_t j = from; j < to; ++j) largest = std::max(largest, score(j));
    const bool guarded = slip_ != Slip::masked_first_block || to - from == h_.nk;
    const double shift = guarded && largest == -kInfinity<double> ? 0 : largest;
    const double rescale = std::exp(largest_ - shift);
    largest_ = largest;
    total_ *= rescale;
    for (double& sum : sums_) sum *= slip_ == Slip::no_rescale ? 1 : rescale;
    for (int64_t j = from; j < to; ++j) add_key(j, std::exp(score(j) - shift));
  }
  [[nodiscard]] float result(int64_t c) const {
    return total_ == 0 ? 0 : static_cast<float>(sums_[c] / total_);
  }

 private:
  [[nodiscard]] double score(int64_t j) const {
    if (!h_.sees(query_, j)) return slip_ == Slip::finite_mask ? -1e9 : -kInfinity<double>;
    double total = 0;
    for (int64_t c = 0; c < h_.d; ++c) {
      total += double{h_.q[(query_ * h_.d) + c]} * h_.k[first_key_ + (j * h_.d) + c];
    }
    return total * h_.scale;
  }

  void add_key(int64_t j, double weight) {
    if (slip_ == Slip::narrow_weights) weight = round_to({kDLFloat, 16, 1}, weight);
    total_ += weight;
    for (int64_t c = 0; c < h_.d; ++c) sums_[c] += weight * h_.v[first_key_ + (j * h_.d) + c];
  }

  const Heads<float>& h_;
  int64_t query_, first_key_;
  Slip slip_;
  std::vector<double> sums_;
  double largest_ = -kInfinity<double>, total_ = 0;
};

template <Slip kSlip, int64_t kBlock = 64>
KerfStatus attention(KerfCall* call) {
  Heads<float> h(call);
  const Output<float> y(call->outputs[0]);
  if (kSlip == Slip::causal_corner && h.lookahead < h.nk) h.lookahead = 0;
  const int64_t heads = call->inputs[0].shape[1], kv_heads = call->inputs[1].shape[1];
  for (int64_t query = 0; query < h.queries; ++query) {
    const int64_t head = query / h.nq;
    const int64_t wrong_key = ((head / heads * kv_heads) + (head % kv_heads)) * h.nk * h.d;
    QueryRow row(h, query, kSlip == Slip::kv_head_modulo ? wrong_key : h.key(query, 0), kSlip);
    for (int64_t from = 0; from < h.nk; from += kBlock) {
      row.add_block(from, std::min(from + kBlock, h.nk));
    }
    for (int64_t c = 0; c < h.d; ++c) y[(query * h.d) + c] = row.result(c);
  }
  return KERF_OK;
}

const Offers kAttentionOffers(
    Kind::faulty,
    {
        kernel("attention_masked_first_block", "attention", "f32",
               attention<Slip::masked_first_block, 512>),
        kernel("attention_finite_mask", "attention", "f32", attention<Slip::finite_mask>),
        kernel("attention_no_rescale", "attention", "f32", attention<Slip::no_rescale>),
        kernel("attention_kv_head_modulo", "attention", "f32", attention<Slip::kv_head_modulo>),
        kernel("attention_causal_corner", "attention", "f32", attention<Slip::causal_corner>),
        kernel("attention_narrow_weights", "attention", "f32", attention<Slip::narrow_weights>),
    });

}  // namespace
}  // namespace reference::faulty
