// Each source file lists its own kernels, and a plugin collects those of one kind.
#pragma once

#include <kerf/plugin.h>

#include <vector>

namespace reference {

enum class Kind : uint8_t {
  correct,  // the `reference` target: one kernel for each op
  honest,   // correct too, in the styles that real kernels have
  faulty,
};

// A constant of this type adds kernels to the plugin of its kind.
struct Offers {
  Offers(Kind kind, const std::vector<KerfKernel>& kernels);
};

// Sorted by op and name.
const KerfPlugin* plugin_of(Kind kind, const char* name);

constexpr KerfKernel kernel(const char* name, const char* op, const char* dtypes,
                            KerfFunction forward, KerfFunction backward = nullptr,
                            const char* settings = nullptr) {
  return {name, op, dtypes, forward, backward, settings};
}

// Makes a kernel for contiguous tensors of the declared ranks take any strides, and with `batch`
// any rank, axis and broadcast, by copying. `batch` has a character for each input, a colon, and
// one for each output: how many axes the tensor has besides the batch's, or '-' if it has no batch.
// Softmax has "1:1", add "00:0" and layer_norm "1--:1".
KerfKernel in_any_form(KerfKernel plain, const char* batch = nullptr);

// A kernel of the `reference` target.
inline KerfKernel offer(const char* op, const char* batch, const char* dtypes, KerfFunction forward,
                        KerfFunction backward = nullptr, const char* settings = nullptr) {
  return in_any_form(kernel(op, op, dtypes, forward, backward, settings), batch);
}

}  // namespace reference
