#include "run/guarded_buffer.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <new>

#include "numeric/recycling.h"

namespace kerf {
namespace {

// Wide enough that a stride of a long row still lands in it.
constexpr size_t kGuardSize = size_t{1} << 22U;
constexpr size_t kCanarySize = 256;
// Reads as NaN in every float dtype, so a kernel that computes with it shows that too.
constexpr std::byte kCanary{0xff};

using MarkRegion = void (*)(const void*, size_t);
const auto asan_poison =
    reinterpret_cast<MarkRegion>(dlsym(RTLD_DEFAULT, "__asan_poison_memory_region"));
const auto asan_unpoison =
    reinterpret_cast<MarkRegion>(dlsym(RTLD_DEFAULT, "__asan_unpoison_memory_region"));

bool is_intact(std::span<const std::byte> canary) {
  // Comparing the bytes with themselves, one along, is a fast test that all are equal.
  return canary.empty() || (canary[0] == kCanary &&
                            std::memcmp(canary.data(), canary.data() + 1, canary.size() - 1) == 0);
}

}  // namespace

GuardedBuffer::~GuardedBuffer() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
}

std::span<std::byte> GuardedBuffer::reserve(size_t size) {
  if (mapping_.size() < size + 2 * kGuardSize) {
    const size_t usable = std::bit_ceil(std::max<size_t>(size, 1U << 18U));
    const size_t total = usable + 2 * kGuardSize;
    void* fresh = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED) throw std::bad_alloc();
    if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
    mapping_ = {static_cast<std::byte*>(fresh), total};
    if (mprotect(&mapping_[kGuardSize], usable, PROT_READ | PROT_WRITE) != 0)
      throw std::bad_alloc();
    with_huge_pages(&mapping_[kGuardSize], usable);
  }
  return mapping_.subspan(kGuardSize, mapping_.size() - 2 * kGuardSize);
}

std::span<std::byte> GuardedBuffer::place(Rows rows, Guard guard, size_t alignment, size_t offset) {
  unfence();
  const size_t size = rows.extent();
  rows_ = size == 0 ? Rows() : rows;
  const size_t with_slack = (size + alignment - 1) & ~(alignment - 1);
  const std::span<std::byte> usable = reserve(offset + with_slack + kCanarySize);
  if (guard == Guard::after) {
    watched_ = usable.last(with_slack + kCanarySize);
    data_ = watched_.subspan(kCanarySize, size);
  } else {
    watched_ = usable.first(offset + size + kCanarySize);
    data_ = watched_.subspan(offset, size);
  }
  for (size_t i = 0; i <= rows_.count; ++i) std::ranges::fill(canary(i), kCanary);
  return data_;
}

std::span<std::byte> GuardedBuffer::canary(size_t i) const {
  return {i == 0 ? watched_.data() : row(i - 1).data() + rows_.length,
          i == rows_.count ? watched_.data() + watched_.size() : row(i).data()};
}

void GuardedBuffer::write(std::span<const std::byte> bytes) const {
  for (size_t i = 0; i < rows_.count && !data_.empty(); ++i) {
    std::memcpy(row(i).data(), &bytes[i * rows_.length], rows_.length);
  }
}

void GuardedBuffer::read(std::span<std::byte> bytes) const {
  for (size_t i = 0; i < rows_.count && !data_.empty(); ++i) {
    std::memcpy(&bytes[i * rows_.length], row(i).data(), rows_.length);
  }
}

bool GuardedBuffer::holds(std::span<const std::byte> bytes) const {
  for (size_t i = 0; i < rows_.count && !data_.empty(); ++i) {
    if (std::memcmp(row(i).data(), &bytes[i * rows_.length], rows_.length) != 0) return false;
  }
  return true;
}

void GuardedBuffer::fill(std::span<const std::byte> element) const {
  if (data_.empty()) return;
  std::byte* first = data_.data();
  std::memcpy(first, element.data(), element.size());
  for (size_t done = element.size(); done < rows_.length; done *= 2) {
    std::memcpy(first + done, first, std::min(done, rows_.length - done));
  }
  for (size_t i = 1; i < rows_.count; ++i) std::memcpy(row(i).data(), first, rows_.length);
}

void GuardedBuffer::release() const {
  constexpr size_t kLargestKept = 1U << 24U;
  if (mapping_.size() > kLargestKept + 2 * kGuardSize)
    madvise(mapping_.data(), mapping_.size(), MADV_DONTNEED);
}

bool GuardedBuffer::has_fences() { return asan_poison != nullptr; }

void GuardedBuffer::fence() const {
  if (asan_poison == nullptr || watched_.empty()) return;
  for (size_t i = 0; i <= rows_.count; ++i) asan_poison(canary(i).data(), canary(i).size());
}

void GuardedBuffer::unfence() const {
  if (asan_unpoison != nullptr) asan_unpoison(watched_.data(), watched_.size());
}

std::optional<ptrdiff_t> GuardedBuffer::damaged_canary() const {
  for (size_t i = 0; i <= rows_.count; ++i) {
    const std::span<std::byte> bytes = canary(i);
    if (is_intact(bytes)) continue;
    return &*std::ranges::find_if(bytes, [](std::byte b) { return b != kCanary; }) - data_.data();
  }
  return std::nullopt;
}

std::optional<ptrdiff_t> GuardedBuffer::offset_of(const void* address) const {
  const auto at = reinterpret_cast<uintptr_t>(address);
  if (at - reinterpret_cast<uintptr_t>(mapping_.data()) >= mapping_.size()) return std::nullopt;
  return static_cast<ptrdiff_t>(at - reinterpret_cast<uintptr_t>(data_.data()));
}

}  // namespace kerf
