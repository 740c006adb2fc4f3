// The `ggml` target: graphs of ggml.h on its CPU backend, in one thread. Ops that ggml splits, such
// as layer_norm, are put together as llama.cpp does.
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "adapter.h"

namespace kerf::native {
namespace {

// From ggml.h.
constexpr int kF32 = 0, kF16 = 1, kI32 = 26, kI64 = 27, kBF16 = 30;
constexpr int kMaxPool = 0, kAveragePool = 1;
struct InitParams {
  size_t size;
  void* buffer;
  bool no_alloc;
};

// A ggml_tensor, whose layout differs between releases.
using Node = void*;

int type_of(const Tensor& tensor) {
  const std::string_view type = tensor.type();
  if (type == "f32") return kF32;
  if (type == "f16") return kF16;
  if (type == "bf16") return kBF16;
  need(type == "i32", "ggml does not compute in this dtype");
  return kI32;
}

// ggml aborts when a context is full, and address space is free.
constexpr size_t kArenaBytes = size_t{16} << 30;

char* arena() {
  static void* const pages = mmap(nullptr, kArenaBytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  need(pages != MAP_FAILED, "out of address space");
  return static_cast<char*>(pages);
}

class Graph {
 public:
  explicit Graph(const Call& of) : call(of), inputs_(of.raw.num_inputs) {
    context_ = call.library.call<void*>("ggml_init", InitParams{kArenaBytes, arena(), false});
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    // So that no call sees what an earlier one left.
    const auto used = call.library.call<size_t>("ggml_used_mem", context_);
    call.library.call("ggml_free", context_);
    std::memset(arena(), 0, used);
  }

  template <class... Arguments>
  Node op(const std::string& name, Arguments... arguments) const {
    return call.library.call<Node>("ggml_" + name, context_, arguments...);
  }

  // `dims` are kerf's, outermost first.
  Node constant(int type, Shape dims, const void* data) const {
    std::reverse(dims.begin(), dims.end());
    Node node = op("new_tensor", type, static_cast<int>(dims.size()), dims.data());
    if (const size_t size = bytes(node); size > 0) std::memcpy(data_of(node), data, size);
    return node;
  }

  Node in(int i, const Shape& dims) {
    inputs_[i] = constant(type_of(call.in(i)), dims, call.in(i).data);
    if (call.is_backward()) call.library.call("ggml_set_param", inputs_[i]);
    return inputs_[i];
  }
  Node in(int i = 0) { return in(i, call.in(i).dims()); }

  Node single(Node node) const { return call.in().type() == "f32" ? node : op("cast", node, kF32); }
  // For the ops that give f32 whatever they are given.
  Node narrowed(Node node) const {
    return call.out().type() == "f32" ? node : op("cast", node, type_of(call.out()));
  }

  // Computes `node` and gives its contents.
  template <class T>
  std::span<const T> values(Node node) const {
    if (!call.library.call<bool>("ggml_is_contiguous", node)) node = op("cont", node);
    void* graph = op("new_graph_custom", kMostNodes, false);
    call.library.call("ggml_build_forward_expand", graph, node);
    compute(graph);
    return {static_cast<const T*>(data_of(node)), bytes(node) / sizeof(T)};
  }

  void finish(Node y) const {
    if (call.is_backward()) {
      differentiate(y);
      return;
    }
    // With kerf's pattern in the result, an element that ggml leaves unwritten shows.
    if (bytes(y) == call.out().bytes() && owns_its_data(y))
      std::memcpy(data_of(y), call.out().data, bytes(y));
    copy_out(values<char>(y), call.raw.outputs[0]);
  }

  const Call& call;

 private:
  static constexpr size_t kMostNodes = 64;

  size_t bytes(Node node) const { return call.library.call<size_t>("ggml_nbytes", node); }
  void* data_of(Node node) const { return call.library.call<void*>("ggml_get_data", node); }
  // A view's data lies in an earlier tensor.
  bool owns_its_data(Node node) const { return std::less<>()(node, data_of(node)); }

  void compute(void* graph) const {
    need(call.library.call<int>("ggml_graph_compute_with_ctx", context_, graph, 1) == 0,
         "the graph was not computed");
  }

  static void copy_out(std::span<const char> result, DLTensor& to) {
    const Tensor tensor = to;
    if (result.size() == tensor.bytes()) {
      std::copy(result.begin(), result.end(), static_cast<char*>(to.data));
    } else {
      // kerf reports a shape that disagrees with the buffer.
      to.ndim = 1;
      to.shape[0] = static_cast<int64_t>(result.size() / tensor.width());
    }
  }

  void differentiate(Node y) const {
    Node dy = op("reshape", constant(kF32, {call.out_grad().size()}, call.out_grad().data), y);
    Node loss = op("sum", op("mul", y, dy));
    call.library.call("ggml_set_loss", loss);
    void* graph = op("new_graph_custom", kMostNodes, true);
    call.library.call("ggml_build_forward_expand", graph, loss);
    call.library.call("ggml_build_backward_expand", context_, graph, nullptr);
    call.library.call("ggml_graph_reset", graph);
    compute(graph);
    for (int i = 0; i < call.raw.num_inputs; ++i) {
      if (inputs_[i] == nullptr) continue;
      copy_out(values<char>(call.library.call<Node>("ggml_graph_get_grad", graph, inputs_[i])),
               call.raw.input_grads[i]);
    }
  }

  std::vector<Node> inputs_;
  void* context_;
};

int small(int64_t number) { return static_cast<int>(number); }

Node binary(Graph& g, const char* name) {
  Node a = g.in(0);
  return g.op(name, a, g.in(1));
}

Node affine(Graph& g, Node x, const Shape& dims) {
  x = g.op("mul", x, g.in(1, dims));
  return g.call.raw.num_inputs > 2 ? g.op("add", x, g.in(2, dims)) : x;
}

Node row_norm(Graph& g, const char* name) {
  return affine(g, g.op(name, g.in(), g.call.single("eps")), g.call.in(1).dims());
}

Node group_norm(Graph& g) {
  const Shape dims = g.call.in().dims();
  Node x = g.in(0, {dims[0], dims[1], 1, dims[2]});
  return affine(g, g.op("group_norm", x, small(g.call.integer("groups")), g.call.single("eps")),
                {dims[1], 1, 1});
}

Node matmul(Graph& g) {
  Node a = g.in(0);
  return g.narrowed(g.op("mul_mat", g.op("cont", g.op("transpose", g.in(1))), a));
}

Node out_prod(Graph& g) {
  Node a = g.in(0);
  return g.op("out_prod", g.in(1), g.op("transpose", a));
}

Node cross_entropy(Graph& g) {
  Node x = g.in(0);
  const Tensor labels = g.call.in(1);
  if (g.call.is_backward()) std::memset(g.call.in_grad(1).data, 0, labels.bytes());
  return g.op("cross_entropy_loss", x, g.constant(kF32, labels.dims(), labels.data));
}

// ggml pads both ends alike, so what one end has beyond that is padded beforehand.
Node evenly_padded(Graph& g, Node x, Window& w) {
  const Shape both = {std::min(w.before[0], w.after[0]), std::min(w.before[1], w.after[1])};
  if (w.before != w.after) {
    x = g.op("pad_ext", x, small(w.before[1] - both[1]), small(w.after[1] - both[1]),
             small(w.before[0] - both[0]), small(w.after[0] - both[0]), 0, 0, 0, 0);
  }
  w.before = w.after = both;
  return x;
}

Node conv2d(Graph& g, const char* name) {
  Window w(g.call);
  Node x = evenly_padded(g, g.single(g.in(0)), w);
  Node y = g.op(name, g.in(1), x, small(w.stride[1]), small(w.stride[0]), small(w.before[1]),
                small(w.before[0]), small(w.dilation[1]), small(w.dilation[0]));
  return g.narrowed(g.op("add", y, g.single(g.in(2, {g.call.in(2).size(), 1, 1}))));
}

Node conv1d(Graph& g) {
  Window w(g.call);
  Node x = evenly_padded(g, g.single(g.in(0)), w);
  Node y =
      g.op("conv_1d", g.in(1), x, small(w.stride[1]), small(w.before[1]), small(w.dilation[1]));
  return g.narrowed(g.op("add", y, g.single(g.in(2, {g.call.in(2).size(), 1}))));
}

Node pool(Graph& g, int kind) {
  const Window w(g.call);
  need(w.before == w.after, "ggml pads both ends alike");
  return g.narrowed(g.op("pool_2d", g.in(), kind, small(w.kernel[1]), small(w.kernel[0]),
                         small(w.stride[1]), small(w.stride[0]), static_cast<float>(w.before[1]),
                         static_cast<float>(w.before[0])));
}

// 0 where a key is visible and -inf elsewhere, in f16.
Node additive_mask(Graph& g) {
  const Tensor visible = g.call.in(3);
  const int64_t nq = visible.shape[0], nk = visible.shape[1];
  const std::string_view causal = kerf_attr(&g.call.raw, "causal")->text;
  const int64_t lead = causal == "none" ? nk : causal == "top_left" ? 0 : nk - nq;
  constexpr uint16_t kHidden = 0xfc00;
  std::vector<uint16_t> mask(visible.size());
  for (int64_t i = 0; i < visible.size(); ++i)
    mask[i] = visible.as<uint8_t>()[i] != 0 && i % nk <= i / nk + lead ? 0 : kHidden;
  return g.constant(kF16, visible.dims(), mask.data());
}

Node attention(Graph& g) {
  const double given = g.call.real("scale");
  const double scale = given != 0 ? given : 1 / std::sqrt(g.call.in().shape[3]);
  Node q = g.single(g.in(0)), k = g.in(1), v = g.in(2);
  Node y = g.op("flash_attn_ext", q, k, v, additive_mask(g), static_cast<float>(scale), 0.0F, 0.0F);
  return g.narrowed(g.op("cont", g.op("permute", y, 0, 2, 1, 3)));
}

Node gather(Graph& g) {
  const std::span<int64_t> wide = g.call.in(1).as<int64_t>();
  const std::vector<int32_t> indices(wide.begin(), wide.end());
  Node y = g.op("get_rows", g.in(), g.constant(kI32, {std::ssize(indices)}, indices.data()));
  return g.call.out().type() == "i32" ? y : g.narrowed(y);
}

Node scatter_update(Graph& g) {
  Node x = g.in(0);
  return g.op("set_rows", x, g.single(g.in(2)),
              g.constant(kI64, g.call.in(1).dims(), g.call.in(1).data));
}

void copy_indices(Graph& g, Node indices, const Tensor& to) {
  const std::span<const int32_t> narrow = g.values<int32_t>(indices);
  need(std::ssize(narrow) == to.size(), "the result has another size");
  std::copy(narrow.begin(), narrow.end(), to.as<int64_t>().begin());
}

void argmax(const Call& call) {
  Graph g(call);
  copy_indices(g, g.op("argmax", g.in()), call.out());
}

void argsort(const Call& call) {
  Graph g(call);
  copy_indices(g, g.op("argsort", g.in(), small(call.integer("descending"))), call.out());
}

// ggml gives the positions alone, and ggml_top_k gives them "in no particular order".
void top_k(const Call& call, const char* name, bool ordered) {
  Graph g(call);
  const int64_t k = call.integer("k"), cols = call.in().shape[1];
  copy_indices(g, g.op(name, g.in(), small(k)), call.out(1));
  for (int64_t row = 0; row < call.in().shape[0]; ++row) {
    const std::span<int64_t> indices = call.out(1).as<int64_t>().subspan(row * k, k);
    const auto value = [&](int64_t i) {
      return i >= 0 && i < cols ? call.in().as<float>()[row * cols + i] : NAN;
    };
    if (!ordered) {
      std::sort(indices.begin(), indices.end(), [&](int64_t a, int64_t b) {
        return !std::isnan(value(b)) && !(value(a) <= value(b));
      });
    }
    std::transform(indices.begin(), indices.end(), call.out().as<float>().begin() + row * k, value);
  }
}

class Offers {
 public:
  explicit Offers(const Library& library) : library_(library) {}

  // ggml's backward passes are for f32 alone.
  void add(const char* function, Offer offer, const std::function<Node(Graph&)>& build) {
    if (library_.find(std::string("ggml_") + function) == nullptr) return;
    if (build) {
      offer.run = [=](const Call& call) {
        Graph graph(call);
        graph.finish(build(graph));
      };
    }
    if (offer.has_backward && offer.dtypes != "f32") {
      list.push_back(offer);
      list.back().dtypes = offer.dtypes.substr(offer.dtypes.find(',') + 1);
      list.back().has_backward = false;
      offer.dtypes = "f32";
    }
    list.push_back(std::move(offer));
  }

  void unary(const char* function, const Offer& offer) {
    add(function, offer, [=](Graph& g) { return g.op(function, g.in()); });
  }

  std::vector<Offer> list;

 private:
  const Library& library_;
};

// f32 comes first in each list.
constexpr const char* kFloats = "f32,f16,bf16";
constexpr const char* kNoBf16 = "f32,f16";

Offer forward(const char* op, const char* dtypes, const char* fixed_attrs = "",
              const char* name = "") {
  return {.op = op, .dtypes = dtypes, .fixed_attrs = fixed_attrs, .name = name};
}

Offer both_ways(const char* op, const char* dtypes, const char* fixed_attrs = "") {
  return {.op = op, .dtypes = dtypes, .fixed_attrs = fixed_attrs, .has_backward = true};
}

void add_elementwise(Offers& offers) {
  for (const char* op :
       {"abs", "neg", "sqrt", "log", "sin", "cos", "exp", "expm1", "softplus", "relu"})
    offers.unary(op, both_ways(op, kFloats));
  for (const char* op : {"floor", "ceil", "trunc", "tanh", "sigmoid", "hardswish"})
    offers.unary(op, forward(op, kFloats));
  offers.unary("sgn", forward("sign", kFloats));
  offers.unary("sqr", both_ways("square", kFloats));
  offers.unary("round", forward("round", kFloats, "halves=away"));
  offers.unary("elu", forward("elu", kFloats, "alpha"));
  offers.unary("hardsigmoid", forward("hardsigmoid", kFloats, "alpha beta"));
  offers.unary("silu", both_ways("silu", kNoBf16));
  offers.unary("gelu_erf", forward("gelu", kNoBf16));
  offers.unary("gelu", forward("gelu_tanh", kNoBf16));
  offers.add("leaky_relu", forward("leaky_relu", kNoBf16),
             [](Graph& g) { return g.op("leaky_relu", g.in(), g.call.single("alpha"), false); });
  offers.add("clamp", forward("hardtanh", kNoBf16), [](Graph& g) {
    return g.op("clamp", g.in(), g.call.single("min_val"), g.call.single("max_val"));
  });
  offers.add("scale", both_ways("scale", "f32"),
             [](Graph& g) { return g.op("scale", g.in(), g.call.single("alpha")); });
  for (const char* op : {"add", "sub", "mul", "div"})
    offers.add(op, both_ways(op, kFloats), [=](Graph& g) { return binary(g, op); });
  offers.add("swiglu_split", both_ways("swiglu", kNoBf16),
             [](Graph& g) { return binary(g, "swiglu_split"); });
  const auto cast = [](Graph& g) { return g.op("cast", g.in(), type_of(g.call.out())); };
  offers.add("cast", forward("cast", "f32,f16,bf16,i32", "to=f32", "cast_to_f32"), cast);
  offers.add("cast", forward("cast", kFloats, "to=f16", "cast_to_f16"), cast);
  offers.add("cast", forward("cast", kFloats, "to=bf16", "cast_to_bf16"), cast);
  // ggml.h: this "will discard the fractional part".
  offers.add("cast", {"cast", "f32", nullptr, "cast.fraction=truncate", "to=i32", "cast_to_i32"},
             cast);
}

void add_row_ops(Offers& offers) {
  offers.unary("sum_rows", both_ways("sum", "f32"));
  offers.unary("mean", both_ways("mean", "f32"));
  offers.unary("cumsum", forward("cumsum", "f32", "reverse exclusive"));
  offers.unary("soft_max", both_ways("softmax", "f32"));
  offers.add("argmax", {"argmax", "f32", argmax}, nullptr);
  offers.add("argsort", {"argsort", "f32", argsort, "", "stable"}, nullptr);
  offers.add("top_k",
             {"top_k", "f32", [](const Call& c) { top_k(c, "top_k", false); }, "", "largest"},
             nullptr);
  offers.add("argsort_top_k",
             {"top_k", "f32", [](const Call& c) { top_k(c, "argsort_top_k", true); }, "", "largest",
              "argsort_top_k"},
             nullptr);
  offers.add("norm", forward("layer_norm", "f32"), [](Graph& g) { return row_norm(g, "norm"); });
  offers.add("rms_norm", both_ways("rms_norm", "f32"),
             [](Graph& g) { return row_norm(g, "rms_norm"); });
  offers.add("group_norm", forward("group_norm", "f32"), group_norm);
  offers.add("l2_norm", forward("l2_normalize", "f32"),
             [](Graph& g) { return g.op("l2_norm", g.in(), g.call.single("eps")); });
  // It averages over the rows, and takes the labels for constants.
  offers.add("cross_entropy_loss",
             {.op = "cross_entropy",
              .dtypes = "f32",
              .settings = "cross_entropy.label_gradient=zero",
              .requirement = "rows == 1",
              .has_backward = true},
             cross_entropy);
}

void add_layers(Offers& offers) {
  offers.add("mul_mat", both_ways("matmul", kFloats), matmul);
  offers.add("mul_mat", both_ways("batch_matmul", kFloats), matmul);
  offers.add("out_prod", forward("matmul", "f32", "", "out_prod"), out_prod);
  // ggml.h: only the lower triangle, with its own diagonal, is implemented.
  offers.add("solve_tri", forward("triangular_solve", "f32", "upper trans unit_diagonal"),
             [](Graph& g) {
               Node a = g.in(0);
               return g.op("solve_tri", a, g.in(1), true, true, false);
             });
  // ggml_conv_1d always unfolds its input into f16.
  offers.add("conv_1d", forward("conv1d", "f16", "groups"), conv1d);
  offers.add("conv_2d", forward("conv2d", kNoBf16, "groups"),
             [](Graph& g) { return conv2d(g, "conv_2d"); });
  offers.add("conv_2d_direct", forward("conv2d", kNoBf16, "groups", "conv_2d_direct"),
             [](Graph& g) { return conv2d(g, "conv_2d_direct"); });
  offers.add("conv_2d_dw_direct",
             {.op = "conv2d",
              .dtypes = "f32",
              .name = "conv_2d_dw_direct",
              .requirement = "filters == channels && group_channels == 1"},
             [](Graph& g) {
               need(g.call.in(1).shape[1] == 1, "this is not a depthwise convolution");
               return conv2d(g, "conv_2d_dw_direct");
             });
  offers.add("pool_2d", both_ways("max_pool2d", kNoBf16, "dilation_h dilation_w ceil_mode"),
             [](Graph& g) { return pool(g, kMaxPool); });
  offers.add("pool_2d", both_ways("avg_pool2d", kNoBf16, "ceil_mode count_include_pad"),
             [](Graph& g) { return pool(g, kAveragePool); });
  offers.add("flash_attn_ext", forward("attention", kFloats), attention);
  offers.add("get_rows", both_ways("gather", "f32,f16,bf16,i32"), gather);
  offers.add("set_rows", forward("scatter_update", kFloats), scatter_update);
}

}  // namespace

Catalogue catalogue_of(const Library& library) {
  library.require("ggml_graph_compute_with_ctx");
  Offers offers(library);
  add_elementwise(offers);
  add_row_ops(offers);
  add_layers(offers);
  // Releases without this function had other signatures too.
  return {library.call<const char*>("ggml_version"), std::move(offers.list)};
}

}  // namespace kerf::native
