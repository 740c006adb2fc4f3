#pragma once

#include <cstddef>
#include <vector>

// Every case frees what the next one needs. Keeping those blocks spares the search the heap, which
// is slow under a sanitizer and which a faulty kernel may have damaged.
namespace kerf {

// Returns the block. Without them, a large one takes longer to touch than to fill.
void* with_huge_pages(void* block, size_t bytes);

void* take_block(size_t bytes);
// With the size that it was taken for.
void recycle_block(void* block, size_t bytes) noexcept;

template <class T>
struct RecyclingAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name

  RecyclingAllocator() = default;
  template <class Other>
  RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(take_block(count * sizeof(T))); }
  void deallocate(T* block, size_t count) noexcept { recycle_block(block, count * sizeof(T)); }
  bool operator==(const RecyclingAllocator&) const = default;
};

template <class T>
using Recycled = std::vector<T, RecyclingAllocator<T>>;

}  // namespace kerf
