#include "judge/distinct_slices.h"

#include <string_view>
#include <unordered_set>
#include <utility>

#include "judge/excerpt.h"
#include "signature/structure.h"

namespace kerf {
namespace {

constexpr int64_t kSlicesAtOnce = 4096;
// Among more, looking a slice up takes as long as judging a short one.
constexpr int64_t kMostDistinct = 1 << 14;

// One-to-one in each argument, so two slices that differ in one element never have one hash.
uint64_t stirred(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32U;
}

uint64_t hash_of_elements(const Tensor& tensor, int64_t first, int64_t count) {
  const size_t width = size_of(tensor.dtype());
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(tensor.bytes().data()) + first * width, count * width});
}

// Stirs the slices from `first` on into their hashes.
void hash_slices(const Tensor& tensor, int axis, int64_t first, std::span<uint64_t> hashes) {
  if (axis < 0 || tensor.size() == 0) return;
  const int64_t stride = tensor.shape().stride(axis), block = tensor.shape().stride(axis - 1);
  for (int64_t start = first * stride; start < tensor.size(); start += block) {
    for (int64_t i = start; uint64_t& hash : hashes) {
      hash = stirred(hash, stride == 1 ? tensor.bits(i) : hash_of_elements(tensor, i, stride));
      i += stride;
    }
  }
}

// visit(a tensor of the call or of its results, its declared axes)
template <class Visit>
void for_each_tensor(const CheckContext& context, Visit visit) {
  const Op& op = *context.kernel.op;
  for (size_t i = 0; i < op.num_operands(); ++i) {
    visit(context.c.operands[i], op.operand(i).axes);
    if (context.has_gradients() && i < op.inputs.size())
      visit(context.outcome.input_grads[i], op.inputs[i].axes);
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    visit(context.outcome.outputs[i], op.outputs[i].axes);
    if (context.has_gradients()) visit(context.c.output_grads[i], op.outputs[i].axes);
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
    std::ranges::fill(hashes, 1);
    for_each_tensor(context, [&](const Tensor& tensor, const std::vector<int>& axes) {
      hash_slices(tensor, axis_of(axes, dim), slice, hashes);
    });
    for (const uint64_t hash : hashes) {
      if (std::exchange(recent[hash % kSlicesAtOnce], hash) != hash && seen.insert(hash).second)
        distinct.push_back(slice);
      ++slice;
    }
    if (std::ssize(distinct) > std::min(slice / 2, kMostDistinct)) return std::nullopt;
  }
  return count > 0 ? std::optional(std::move(distinct)) : std::nullopt;
}

std::vector<uint64_t> hashes_of_runs(const CheckContext& context, int64_t length) {
  const Op& op = *context.kernel.op;
  const Sizes sizes = sizes_of(op, context.c);
  const int64_t count = sizes[op.batch];
  std::vector<uint64_t> hashes((count + length - 1) / length, 1);
  uint64_t shared = context.has_gradients() ? 2 : 1;
  for (int dim = 0; dim < std::ssize(sizes); ++dim)
    shared = stirred(shared, dim == op.batch ? 0 : sizes[dim]);
  for_each_tensor(context, [&](const Tensor& tensor, const std::vector<int>& axes) {
    shared = stirred(shared, static_cast<uint64_t>(tensor.dtype()));
    if (!op.has_batch(axes) || tensor.size() == 0) {
      shared = stirred(shared, hash_of_elements(tensor, 0, tensor.size()));
      return;
    }
    const int64_t run = length * tensor.shape().stride(0);
    for (int64_t first = 0; uint64_t& hash : hashes) {
      hash = stirred(hash, hash_of_elements(tensor, first, std::min(run, tensor.size() - first)));
      first += run;
    }
  });
  for (uint64_t& hash : hashes) hash = stirred(hash, shared);
  return hashes;
}

}  // namespace kerf
