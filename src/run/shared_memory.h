#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <type_traits>

namespace kerf {

// A zero-filled array that forked children share with this process. Untouched pages cost nothing.
template <class T>
class SharedArray {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  explicit SharedArray(size_t size) : size_(size) {
    void* memory = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    items_ = static_cast<T*>(memory);
  }
  SharedArray(const SharedArray&) = delete;
  SharedArray& operator=(const SharedArray&) = delete;
  ~SharedArray() { munmap(items_, bytes()); }

  size_t size() const { return size_; }
  T& operator[](size_t i) const { return items_[i]; }

 private:
  size_t bytes() const { return size_ * sizeof(T) + 1; }

  size_t size_;
  T* items_;
};

}  // namespace kerf
