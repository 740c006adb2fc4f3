#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

namespace kerf {

// A zero-filled array that forked children share with this process. Untouched pages cost nothing.
// A kernel may run in those children, so it lies between unmapped pages, and has a seal.
template <class T>
class SharedArray {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  explicit SharedArray(size_t size) : size_(size) {
    void* memory = mmap(nullptr, bytes() + 2 * kMargin, PROT_NONE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    start_ = static_cast<char*>(memory) + kMargin;
    if (mprotect(start_, bytes(), PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    seal() = kSeal;
  }
  SharedArray(const SharedArray&) = delete;
  SharedArray& operator=(const SharedArray&) = delete;
  ~SharedArray() { munmap(start_ - kMargin, bytes() + 2 * kMargin); }

  size_t size() const { return size_; }
  T& operator[](size_t i) const { return reinterpret_cast<T*>(start_ + kSealSize)[i]; }
  bool is_intact() const { return seal() == kSeal; }

 private:
  static constexpr size_t kMargin = 1U << 16U;  // whole pages on any machine
  static constexpr size_t kSealSize = 64;
  static constexpr uint64_t kSeal = 0x6b657266'7365616c;

  size_t bytes() const { return kSealSize + size_ * sizeof(T); }
  volatile uint64_t& seal() const { return *reinterpret_cast<uint64_t*>(start_); }

  size_t size_;
  char* start_;
};

}  // namespace kerf
