// One call's graph of ggml.h, which runs on the CPU backend.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "../adapter.h"

namespace kerf::native::ggml {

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

inline int type_of(const Tensor& tensor) {
  const std::string_view type = tensor.type();
  if (type == "f32") return kF32;
  if (type == "f16") return kF16;
  if (type == "bf16") return kBF16;
  need(type == "i32", "ggml does not compute in this dtype");
  return kI32;
}

// ggml aborts when a context is full, and address space is free.
constexpr size_t kArenaBytes = size_t{16} << 30;

inline char* arena() {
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
    need(call.library.call<int>("ggml_graph_compute_with_ctx", context_, graph,
                                std::max(call.threads(), 1)) == 0,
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

}  // namespace kerf::native::ggml
