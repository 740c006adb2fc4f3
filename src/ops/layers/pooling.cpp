#include "ops/families.h"
#include "ops/layers/gathered.h"
#include "ops/layers/windows.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// One output and the inputs that it pools.
template <class R>
struct Pool {
  int64_t output = 0;
  int64_t padded_taps = 0;
  std::vector<int64_t> inputs;
  Bounds<R> values;
};

template <class R, class Visit>
void for_each_pool(const Evaluation<R>& e, const char* op, Visit visit) {
  const Windows windows(*lookup_in_catalogue(op), e.sizes);
  const std::vector<Links> links = windows.by_output();
  Pool<R> pool;
  for (; pool.output < e.out[0].size(); ++pool.output) {
    const int64_t plane = pool.output / windows.outputs(), place = pool.output % windows.outputs();
    pool.padded_taps = windows.padded_taps(place);
    pool.inputs.clear();
    pool.values.clear();
    for (const Link& link : links[place]) {
      pool.inputs.push_back(plane * windows.inputs() + link.input);
      pool.values.push_back(e.in[0][pool.inputs.back()]);
    }
    visit(pool);
  }
}

Validity pooling_validity(const Case& c, const Choices& /*choices*/) {
  const Op& op = *lookup_in_catalogue(c.op);
  if (Windows(op, sizes_of(op, c)).has_empty_window()) {
    return {Demand::optional, "empty-window",
            "a window that holds only padding may give any value, or be refused"};
  }
  if (c.operands[0].size() > 0) return {};
  return {Demand::compute_or_warn, "empty-batch", "an empty batch gives an empty result"};
}

Signature pooling(Signature signature, bool dilates) {
  signature.inputs = {{"x", {"batch", "channels"}}};
  signature.outputs = {{"y", {"batch", "channels"}}};
  signature.dims = {{"batch"}, {"channels", 1}};
  signature.c_parameters = std::string("x,y,batch,channels,height,width,kernel_h,kernel_w,") +
                           "stride_h,stride_w,pad_top,pad_left,pad_bottom,pad_right" +
                           (dilates ? ",dilation_h,dilation_w" : "");
  signature.notes.push_back(
      {0, "ceil_mode adds a last, partial window, unless that would start beyond the input"});
  signature.validity = pooling_validity;
  return with_windows(std::move(signature), {.pools = true, .dilates = dilates});
}

// However ties share it, all of a sample's upstream gradient arrives, and only once.
template <class R>
void conserve_gradient(Evaluation<R>& e, int64_t n, int64_t taps) {
  const BoundTensor<R>& dy = e.out_grad[0];
  BoundTensor<R>& dx = e.in_grad[0];
  const int64_t inputs = dx.shape.stride(0), outputs = dy.shape.stride(0);
  bool tied = false;
  for (int64_t i = n * inputs; i < (n + 1) * inputs; ++i) {
    if (!dx[i].is_finite()) return;
    tied |= dx[i].lo < dx[i].hi && dx[i].contains(0);
  }
  R total = 0, magnitudes = 0;
  for (int64_t i = n * outputs; i < (n + 1) * outputs; ++i) {
    total += dy[i].ideal;
    magnitudes += dy[i].magnitude();
  }
  // A share is a quotient, and is added in place to those of up to `taps` other windows.
  const R lost = R(taps + 4) * (e.m.storage.u * magnitudes + R(outputs) * e.m.storage.min_normal);
  if (tied && magnitudes < e.m.storage.max) dx.totals.push_back({n, total - lost, total + lost});
}

template <class R>
void max_pool_backward(Evaluation<R>& e) {
  Contributions<R> dx(e.in[0].size());
  int64_t taps = 0;
  bool has_empty = false;
  for_each_pool(e, "max_pool2d", [&](const Pool<R>& pool) {
    const Bounds<R> shares = shares_of_largest(pool.values, e.out_grad[0][pool.output]);
    for (size_t i = 0; i < shares.size(); ++i) dx.add(pool.inputs[i], shares[i]);
    taps = std::max(taps, pool.padded_taps);
    has_empty |= pool.inputs.empty();
  });
  dx.add_up(e.m, e.in_grad[0]);
  // The gradient of an empty window has no place, and goes anywhere.
  if (has_empty) e.in_grad[0].values.assign(e.in[0].size(), Bound<R>::anything(kNaN));
  for (int64_t n = 0; n < e.in[0].shape[0]; ++n) conserve_gradient(e, n, taps);
}

const Registration kMaxPool(
    pooling(
        {
            .name = "max_pool2d",
            .aliases = {"MaxPool", "max_pool", "MaxPool2d"},
            .summary = "y[n,c,i,j] = the largest x[n,c,i*stride_h + p*dilation_h - pad_top,"
                       "j*stride_w + q*dilation_w - pad_left] over the window's p, q; the padding "
                       "takes no part",
            .dtypes = numeric_dtypes(),
            .selects = true,
            .conventions = {nan_in_maximum()},
            .notes = {{kNanClass,
                       "with a NaN the result is NaN or the largest number, never a third value"},
                      {kInfinities, "infinities compare like any other number"}},
        },
        true),
    []<class R>(Evaluation<R>& e) {
      for_each_pool(e, "max_pool2d", [&](const Pool<R>& pool) {
        e.out[0][pool.output] =
            pool.values.empty() ? Bound<R>::anything(kNaN) : largest_of(e.choices, pool.values);
      });
    },
    []<class R>(Evaluation<R>& e) { max_pool_backward(e); });

template <class R>
int64_t divisor_of(const Evaluation<R>& e, const Pool<R>& pool) {
  const bool count_include_pad = e.in.back().integer(0) != 0;
  return count_include_pad ? pool.padded_taps : std::ssize(pool.inputs);
}

const Registration kAvgPool(
    pooling(
        {
            .name = "avg_pool2d",
            .aliases = {"AveragePool", "avg_pool", "AvgPool", "AvgPool2d"},
            .summary =
                "y[n,c,i,j] = the mean of x[n,c,i*stride_h + p - pad_top,j*stride_w + q - "
                "pad_left] over the window's p, q; with count_include_pad the padding counts "
                "as zeros, but what lies beyond it never does",
            .attributes = {{.name = "count_include_pad", .role = Role::mode, .values = {1, 0}}},
            .notes = {{kNanClass | kInfinities,
                       "NaN and inf reach the results whose windows hold them and no others"}},
        },
        false),
    []<class R>(Evaluation<R>& e) {
      for_each_pool(e, "avg_pool2d", [&](const Pool<R>& pool) {
        e.out[0][pool.output] = average(e.m, pool.values, divisor_of(e, pool));
      });
    },
    []<class R>(Evaluation<R>& e) {
      Contributions<R> dx(e.in[0].size());
      for_each_pool(e, "avg_pool2d", [&](const Pool<R>& pool) {
        const Bound<R> divisor = Bound<R>::exact(R(divisor_of(e, pool)));
        const Bound<R> share = e.m.handed_on(e.m.div(e.out_grad[0][pool.output], divisor));
        for (const int64_t input : pool.inputs) dx.add(input, share);
      });
      dx.add_up(e.m, e.in_grad[0]);
    });

}  // namespace
}  // namespace kerf
