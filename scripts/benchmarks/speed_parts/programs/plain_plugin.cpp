// The kernels that kerf and the harness both call. Each op is a plugin's kernel twice: as NAME with
// its forward pass alone, and as NAME_backward with both.
#include <kerf/plugin.h>

#include <deque>
#include <string>

#include "plain_ops.h"

extern "C" void plain_run(size_t op, const plain::Call<float>* call) {
  plain::kOps<float>[op].run(*call);
}

namespace {

KerfStatus run(KerfCall* given) {
  const auto* op = static_cast<const plain::Op<float>*>(given->user_data);
  const DLTensor& whole = op->output == plain::Size::all ? given->outputs[0] : given->inputs[0];
  plain::Call<float> call{whole.ndim == 1 ? 1 : whole.shape[0], whole.shape[whole.ndim - 1]};
  call.y = static_cast<float*>(given->outputs[0].data);
  for (int i = 0; i < given->num_inputs; ++i) {
    call.x[i] = static_cast<const float*>(given->inputs[i].data);
    if (given->input_grads != nullptr) call.dx[i] = static_cast<float*>(given->input_grads[i].data);
  }
  if (given->output_grads != nullptr)
    call.dy = static_cast<const float*>(given->output_grads[0].data);
  op->run(call);
  return KERF_OK;
}

}  // namespace

const KerfPlugin* kerf_plugin() {
  static std::deque<std::string> names;
  static const std::vector<KerfKernel> kernels = [] {
    std::vector<KerfKernel> all;
    for (const plain::Op<float>& op : plain::kOps<float>) {
      KerfKernel kernel{.name = op.name,
                        .op = op.formula != nullptr ? op.formula : op.name,
                        .dtypes = "f32",
                        .forward = run,
                        .user_data = const_cast<plain::Op<float>*>(&op),
                        .flags = KERF_VALID_INPUTS_ONLY,
                        .fixed_attrs = op.fixed_attrs};
      all.push_back(kernel);
      kernel.name = names.emplace_back(std::string(op.name) + "_backward").c_str();
      kernel.backward = run;
      all.push_back(kernel);
    }
    return all;
  }();
  static const KerfPlugin plugin = KERF_PLUGIN_INIT("plain", "", kernels.data(), kernels.size());
  return &plugin;
}
