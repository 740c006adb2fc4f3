// The `dynet` target. Each row of an op along rows is one element of a DyNet minibatch.
// The guard lets the linters read this file where DyNet is not installed.
#ifdef KERF_HAS_DYNET

#include <dynet/dynet.h>
#include <dynet/expr.h>
#include <kerf/plugin.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

namespace {

using dynet::Expression;
using Inputs = std::vector<Expression>;
using Formula = Expression (*)(const Inputs&);

enum class Arrangement : uint8_t { batch_of_rows, matrices };

// At the first call and not on loading, which kerf does in more processes than it calls.
void initialise_once() {
  [[maybe_unused]] static const bool done = [] {
    dynet::DynetParams params;
    params.mem_descriptor = "16";
    params.random_seed = 1;
    dynet::initialize(params);
    return true;
  }();
}

// DyNet is column-major, so it sees each matrix transposed.
dynet::Dim dim_of(const DLTensor& tensor, Arrangement arrangement) {
  const auto rows = static_cast<unsigned>(tensor.shape[0]);
  if (tensor.ndim == 1) return {rows};
  const auto cols = static_cast<unsigned>(tensor.shape[1]);
  return arrangement == Arrangement::matrices ? dynet::Dim({cols, rows}) : dynet::Dim({cols}, rows);
}

Expression constant(dynet::ComputationGraph& graph, const DLTensor& tensor, const dynet::Dim& dim) {
  const auto* data = static_cast<const float*>(tensor.data);
  return dynet::input(graph, dim, std::vector<float>(data, data + kerf_num_elements(&tensor)));
}

void copy_out(const dynet::Tensor& result, DLTensor& tensor) {
  const std::vector<float> values = dynet::as_vector(result);
  if (std::ssize(values) == kerf_num_elements(&tensor)) {
    std::copy(values.begin(), values.end(), static_cast<float*>(tensor.data));
  } else {
    // kerf reports a shape that disagrees with the buffer.
    tensor.ndim = 1;
    tensor.shape[0] = std::ssize(values);
  }
}

template <Formula formula, Arrangement arrangement>
KerfStatus run(KerfCall* call) try {
  initialise_once();
  dynet::ComputationGraph graph;
  Inputs inputs;
  for (int i = 0; i < call->num_inputs; ++i) {
    if (kerf_num_elements(&call->inputs[i]) == 0) {
      call->message = "DyNet has no empty tensors";
      return KERF_UNSUPPORTED;
    }
    inputs.push_back(constant(graph, call->inputs[i], dim_of(call->inputs[i], arrangement)));
  }
  const Expression y = formula(inputs);
  if (call->output_grads == nullptr) {
    copy_out(graph.forward(y), call->outputs[0]);
    return KERF_OK;
  }
  const Expression dy = constant(graph, call->output_grads[0], y.dim());
  const Expression loss = sum_batches(sum_elems(cmult(y, dy)));
  graph.forward(loss);
  graph.backward(loss, /*full=*/true);
  for (int i = 0; i < call->num_inputs; ++i) copy_out(inputs[i].gradient(), call->input_grads[i]);
  return KERF_OK;
} catch (const std::exception& error) {
  static std::string message;
  message = error.what();
  call->message = message.c_str();
  return KERF_REFUSED;
}

template <Formula formula, Arrangement arrangement = Arrangement::batch_of_rows>
constexpr KerfKernel offer(const char* op) {
  return {op, op, "f32", run<formula, arrangement>, run<formula, arrangement>, nullptr, nullptr, 0};
}

constexpr std::array kKernels = {
    offer<[](const Inputs& x) { return dynet::exp(x[0]); }>("exp"),
    offer<[](const Inputs& x) { return dynet::log(x[0]); }>("log"),
    offer<[](const Inputs& x) { return dynet::sqrt(x[0]); }>("sqrt"),
    offer<[](const Inputs& x) { return dynet::tanh(x[0]); }>("tanh"),
    offer<[](const Inputs& x) { return dynet::sum_elems(x[0]); }>("sum"),
    offer<[](const Inputs& x) { return dynet::softmax(x[0]); }>("softmax"),
    offer<[](const Inputs& x) { return dynet::sparsemax(x[0]); }>("sparsemax"),
    offer<[](const Inputs& x) { return x[1] * x[0]; }, Arrangement::matrices>("matmul"),
};

}  // namespace

const KerfPlugin* kerf_plugin() {
  static const KerfPlugin plugin =
      KERF_PLUGIN_INIT("dynet", KERF_DYNET_VERSION, kKernels.data(), kKernels.size());
  return &plugin;
}

#endif
