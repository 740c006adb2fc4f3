#include "numeric/recycling.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <memory>
#include <new>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define KERF_SANITIZED
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define KERF_SANITIZED
#endif

namespace kerf {
namespace {

constexpr size_t kSmallestBlock = 32;
#ifdef KERF_SANITIZED
// When kerf itself is sanitized, the sanitizer has to see each block come and go.
constexpr size_t kLargestBlock = 0;
#else
constexpr size_t kLargestBlock = size_t{1} << 20U;
#endif

struct FreeBlock {
  FreeBlock* next;
};

// By the power of two of their size.
thread_local FreeBlock* free_blocks[64];

unsigned size_class(size_t bytes) { return std::bit_width((bytes - 1) | (kSmallestBlock - 1)); }

bool is_recycled(size_t bytes) { return bytes > 0 && bytes <= kLargestBlock; }

}  // namespace

void* with_huge_pages(void* block, size_t bytes) {
  void* first = block;
  if (bytes >= size_t{1} << 24U && std::align(getpagesize(), 1, first, bytes) != nullptr)
    madvise(first, bytes, MADV_HUGEPAGE);
  return block;
}

void* take_block(size_t bytes) {
  if (!is_recycled(bytes)) return with_huge_pages(::operator new(bytes), bytes);
  FreeBlock*& first = free_blocks[size_class(bytes)];
  FreeBlock* block = first;
  if (block == nullptr) return ::operator new(size_t{1} << size_class(bytes));
  first = block->next;
  return block;
}

void recycle_block(void* block, size_t bytes) noexcept {
  if (!is_recycled(bytes)) {
    ::operator delete(block);
    return;
  }
  FreeBlock*& first = free_blocks[size_class(bytes)];
  first = new (block) FreeBlock{first};
}

}  // namespace kerf
