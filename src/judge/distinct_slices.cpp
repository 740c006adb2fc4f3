#include "judge/distinct_slices.h"

#include <string_view>
#include <unordered_set>
#include <utility>

#include "judge/excerpt.h"
#include "signature/structure.h"

namespace kerf {
namespace {

constexpr int64_t kSlicesAtOnce = 4096;

// One-to-one in each argument, so two slices that differ in one element never have one hash.
uint64_t stirred(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32U;
}

// Stirs the slices from `first` on into their hashes.
void hash_slices(const Tensor& tensor, int axis, int64_t first, std::span<uint64_t> hashes) {
  if (axis < 0 || tensor.size() == 0) return;
  const int64_t stride = tensor.shape().stride(axis), block = tensor.shape().stride(axis - 1);
  const size_t width = size_of(tensor.dtype());
  const auto* bytes = reinterpret_cast<const char*>(tensor.bytes().data());
  for (int64_t start = first * stride; start < tensor.size(); start += block) {
    for (int64_t i = start; uint64_t& hash : hashes) {
      hash = stirred(
          hash, stride == 1 ? tensor.bits(i)
                            : std::hash<std::string_view>()({bytes + i * width, stride * width}));
      i += stride;
    }
  }
}

void hash_call(const CheckContext& context, int dim, int64_t first, std::span<uint64_t> hashes) {
  const Op& op = *context.kernel.op;
  std::ranges::fill(hashes, 1);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const int axis = axis_of(op.inputs[i].axes, dim);
    hash_slices(context.c.operands[i], axis, first, hashes);
    if (context.has_gradients()) hash_slices(context.outcome.input_grads[i], axis, first, hashes);
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    const int axis = axis_of(op.outputs[i].axes, dim);
    hash_slices(context.outcome.outputs[i], axis, first, hashes);
    if (context.has_gradients()) hash_slices(context.c.output_grads[i], axis, first, hashes);
  }
}

}  // namespace

std::optional<std::vector<int64_t>> distinct_slices(const CheckContext& context, int dim) {
  const int64_t count = sizes_of(*context.kernel.op, context.c)[dim];
  std::vector<int64_t> distinct;
  std::unordered_set<uint64_t> seen;
  // Nearly every hash is among these, which is several times faster than the set.
  std::vector<std::optional<uint64_t>> recent(kSlicesAtOnce);
  std::vector<uint64_t> hashes;
  for (int64_t slice = 0; slice < count;) {
    hashes.resize(std::min(kSlicesAtOnce, count - slice));
    hash_call(context, dim, slice, hashes);
    for (const uint64_t hash : hashes) {
      if (std::exchange(recent[hash % kSlicesAtOnce], hash) != hash && seen.insert(hash).second)
        distinct.push_back(slice);
      ++slice;
    }
    if (2 * std::ssize(distinct) > slice) return std::nullopt;
  }
  return count > 0 ? std::optional(std::move(distinct)) : std::nullopt;
}

}  // namespace kerf
