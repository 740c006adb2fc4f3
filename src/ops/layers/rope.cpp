#include "ops/families.h"
#include "ops/layers/gathered.h"

namespace kerf::rotary {
namespace {

enum : uint8_t { kX, kCos, kSin, kInterleaved };

// The two elements of x that an element of the tables turns.
struct Pair {
  int64_t first, second;
};

template <class R>
Pair pair_of(const Evaluation<R>& e, int64_t row, int64_t angle) {
  const int64_t half = e.in[kCos].cols(), i = angle % half;
  const int64_t start = 2 * (row * e.in[kCos].size() + angle - i);
  if (e.in[kInterleaved].integer(0) != 0) return {start + 2 * i, start + 2 * i + 1};
  return {start + i, start + half + i};
}

template <class R>
void rotate(const Evaluation<R>& e, const BoundTensor<R>& x, BoundTensor<R>& y, bool back) {
  Products<R> products(e.m);
  for (int64_t i = 0, angles = e.in[kCos].size(); i < x.size() / 2; ++i) {
    const auto [first, second] = pair_of(e, i / angles, i % angles);
    const Bound<R>& cosine = e.in[kCos][i % angles];
    const Bound<R> sine = back ? -e.in[kSin][i % angles] : e.in[kSin][i % angles];
    products.add(x[first], cosine);
    products.add(x[second], -sine);
    y[first] = products.take_total();
    products.add(x[first], sine);
    products.add(x[second], cosine);
    y[second] = products.take_total();
  }
}

template <class R>
void differentiate_tables(Evaluation<R>& e) {
  const BoundTensor<R>&x = e.in[kX], &dy = e.out_grad[0];
  Products<R> along(e.m), across(e.m);
  for (int64_t angle = 0; angle < e.in[kCos].size(); ++angle) {
    for (int64_t row = 0; row < x.shape[0]; ++row) {
      const auto [first, second] = pair_of(e, row, angle);
      along.add(dy[first], x[first]);
      along.add(dy[second], x[second]);
      across.add(dy[second], x[first]);
      across.add(-dy[first], x[second]);
    }
    e.in_grad[kCos][angle] = along.take_total();
    e.in_grad[kSin][angle] = across.take_total();
  }
}

const Registration kRope(
    along_last_axis({
        .name = "rope",
        .aliases = {"RotaryEmbedding", "rotary_embedding", "apply_rotary_emb"},
        .summary =
            "each pair (a, b) becomes (a*cos[t,i] - b*sin[t,i], a*sin[t,i] + b*cos[t,i]); pair "
            "i at position t is x[t,i], x[t,half+i], or if interleaved x[t,2i], x[t,2i+1]",
        .inputs = {{"x", {"rows", "seq", "d"}}, {"cos", {"seq", "half"}}, {"sin", {"seq", "half"}}},
        .attributes = {{.name = "interleaved", .role = Role::mode, .values = {0, 1}}},
        .outputs = {{"y", {"rows", "seq", "d"}}},
        .dims = {{"rows"}, {"seq"}, {"d"}, {.name = "half", .expression = "d / 2"}},
        .constraints = {"d % 2 == 0"},
        .notes = {{kNanClass | kInfinities, "NaN and inf stay within their pair; 0 * inf is NaN"},
                  {0, "the tables may hold any numbers, as scaled ones do"}},
    }),
    []<class R>(Evaluation<R>& e) { rotate(e, e.in[kX], e.out[0], false); },
    []<class R>(Evaluation<R>& e) {
      rotate(e, e.out_grad[0], e.in_grad[kX], true);
      differentiate_tables(e);
    });

}  // namespace
}  // namespace kerf::rotary
