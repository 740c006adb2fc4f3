#include "run/guarded_buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <new>

namespace kerf {
namespace {

// Wide enough that a stride of a long row still lands in it.
constexpr size_t kGuardSize = size_t{1} << 22U;
constexpr size_t kCanarySize = 256;
// Reads as NaN in every float dtype, so a kernel that computes with it shows that too.
constexpr std::byte kCanary{0xff};

}  // namespace

GuardedBuffer::~GuardedBuffer() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
}

std::span<std::byte> GuardedBuffer::place(size_t size, Guard guard) {
  if (mapping_.size() < size + kCanarySize + 2 * kGuardSize) {
    const size_t usable = std::bit_ceil(std::max<size_t>(size + kCanarySize, 1U << 18U));
    const size_t total = usable + 2 * kGuardSize;
    void* fresh = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED) throw std::bad_alloc();
    if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
    mapping_ = {static_cast<std::byte*>(fresh), total};
    if (mprotect(&mapping_[kGuardSize], usable, PROT_READ | PROT_WRITE) != 0)
      throw std::bad_alloc();
  }
  const auto usable = mapping_.subspan(kGuardSize, mapping_.size() - 2 * kGuardSize);
  if (guard == Guard::after) {
    data_ = usable.last(size);
    canary_ = usable.last(size + kCanarySize).first(kCanarySize);
  } else {
    data_ = usable.first(size);
    canary_ = usable.subspan(size, kCanarySize);
  }
  std::fill(canary_.begin(), canary_.end(), kCanary);
  return data_;
}

std::optional<ptrdiff_t> GuardedBuffer::damaged_canary() const {
  // Comparing the bytes with themselves, one along, is a fast test that all are equal.
  if (canary_.empty() ||
      (canary_[0] == kCanary && std::memcmp(canary_.data(), &canary_[1], kCanarySize - 1) == 0)) {
    return std::nullopt;
  }
  const auto damaged =
      std::find_if(canary_.begin(), canary_.end(), [](std::byte b) { return b != kCanary; });
  return &*damaged - data_.data();
}

std::optional<ptrdiff_t> GuardedBuffer::offset_of(const void* address) const {
  const auto at = reinterpret_cast<uintptr_t>(address);
  if (at - reinterpret_cast<uintptr_t>(mapping_.data()) >= mapping_.size()) return std::nullopt;
  return static_cast<ptrdiff_t>(at - reinterpret_cast<uintptr_t>(data_.data()));
}

}  // namespace kerf
