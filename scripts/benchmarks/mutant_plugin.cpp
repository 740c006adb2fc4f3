// The plugin around mutated reference kernels; mutation.py says how those use the two arrays.
//   KERF_MUTANT=N      switches one mutant on
//   KERF_MUTANT_LOG    a file that gets a Log, and then the bytes of `mutants_reached`
//   KERF_MUTANT_COMPARE  runs each call with the mutant and without, and logs how far they differ
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "kernels/offers.h"

constexpr size_t kMostMutants = 1 << 16;
constexpr size_t kPage = 4096;

extern "C" {
alignas(kPage) uint8_t mutants_on[kMostMutants];
alignas(kPage) uint8_t mutants_reached[kMostMutants];
}

namespace {

// The furthest that a result moved, in steps of its dtype.
struct Log {
  uint64_t forward, backward;
};

Log* mutant_log = nullptr;
uint8_t* the_switch = nullptr;

// Numbers in their order. Zeros of either sign are one result, and so are all NaNs.
int64_t rank_of(const DLTensor& tensor, int64_t offset) {
  const unsigned width = tensor.dtype.bits;
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(tensor.data) + offset * (width / 8), width / 8);
  const uint8_t code = tensor.dtype.code;
  if (code == kDLInt || code == kDLUInt || code == KERF_DL_BOOL) return static_cast<int64_t>(bits);
  const uint64_t sign = uint64_t{1} << (width - 1), magnitude = bits & (sign - 1);
  const unsigned exponent_bits = width == 64 ? 11 : width == 32 || code == kDLBfloat ? 8 : 5;
  const uint64_t last_number =
      code == KERF_DL_FLOAT8_E4M3 ? sign - 2 : sign - (sign >> exponent_bits);
  if (magnitude > last_number) return INT64_MIN;
  return static_cast<int64_t>(bits >= sign ? -magnitude : magnitude);
}

std::vector<int64_t> ranks_of(std::span<const DLTensor> tensors) {
  std::vector<int64_t> ranks;
  for (const DLTensor& tensor : tensors) {
    for (int64_t i = 0; tensor.data != nullptr && i < kerf_num_elements(&tensor); ++i) {
      int64_t offset = 0, rest = i;
      for (int axis = tensor.ndim; axis-- > 0; rest /= tensor.shape[axis])
        offset += rest % tensor.shape[axis] * tensor.strides[axis];
      ranks.push_back(rank_of(tensor, offset));
    }
  }
  return ranks;
}

KerfStatus compare(KerfCall* call) {
  const KerfKernel& kernel = *static_cast<const KerfKernel*>(call->user_data);
  const bool backward = call->output_grads != nullptr;
  KerfStatus status = KERF_OK;
  const auto run = [&](bool mutated) {
    *the_switch = mutated ? 1 : 0;
    call->user_data = kernel.user_data;
    status = (backward ? kernel.backward : kernel.forward)(call);
    if (status != KERF_OK) return std::vector<int64_t>{status};
    return ranks_of(backward ? std::span(call->input_grads, call->num_inputs)
                             : std::span(call->outputs, call->num_outputs));
  };
  uint64_t& furthest = backward ? mutant_log->backward : mutant_log->forward;
  // Should the mutant crash, this stays.
  const uint64_t before = std::exchange(furthest, UINT64_MAX);
  const std::vector<int64_t> mutated = run(true), original = run(false);
  uint64_t distance = mutated.size() == original.size() ? before : UINT64_MAX;
  for (size_t i = 0; i < std::min(mutated.size(), original.size()); ++i) {
    const auto [low, high] = std::minmax(mutated[i], original[i]);
    distance = std::max(distance, static_cast<uint64_t>(high) - static_cast<uint64_t>(low));
  }
  furthest = distance;
  return status;
}

void open_log(const char* path) {
  const int file = open(path, O_RDWR);
  void* log = mmap(nullptr, kPage, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  const void* reached = mmap(mutants_reached, kMostMutants, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_FIXED, file, kPage);
  if (log == MAP_FAILED || reached == MAP_FAILED) std::abort();
  mutant_log = static_cast<Log*>(log);
}

}  // namespace

const KerfPlugin* kerf_plugin() {
  static KerfPlugin plugin = *reference::plugin_of(reference::Kind::correct, "mutants");
  static std::vector<KerfKernel> originals(plugin.kernels, plugin.kernels + plugin.num_kernels);
  static std::vector<KerfKernel> comparing = originals;
  if (const char* path = std::getenv("KERF_MUTANT_LOG")) open_log(path);
  if (const char* number = std::getenv("KERF_MUTANT")) {
    the_switch = &mutants_on[std::strtoul(number, nullptr, 10) % kMostMutants];
    *the_switch = 1;
  }
  if (std::getenv("KERF_MUTANT_COMPARE") == nullptr) return &plugin;
  for (size_t i = 0; i < comparing.size(); ++i) {
    comparing[i].user_data = &originals[i];
    comparing[i].forward = compare;
    // The second run needs its inputs whole, and the switch to itself.
    comparing[i].flags &= ~(KERF_ALIASING | KERF_ANY_THREADS);
    if (comparing[i].backward != nullptr) comparing[i].backward = compare;
  }
  plugin.kernels = comparing.data();
  return &plugin;
}
