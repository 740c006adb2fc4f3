#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "tensor/case.h"

namespace kerf {

constexpr size_t kMaxAlignment = 4096;  // the smallest page

// Memory for one tensor at a time, with an unmapped region right at one end and canary bytes at the
// other. The pages are reused from call to call.
class GuardedBuffer {
 public:
  GuardedBuffer() = default;
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer();

  std::span<std::byte> place(size_t size, Guard guard);
  std::span<std::byte> data() const { return data_; }

  // Offsets count bytes from the start of the data.
  std::optional<ptrdiff_t> damaged_canary() const;
  // For an address in or around the buffer. Safe in a signal handler.
  std::optional<ptrdiff_t> offset_of(const void* address) const;

 private:
  std::span<std::byte> mapping_;  // guard, usable pages, guard
  std::span<std::byte> data_;
  std::span<std::byte> canary_;
};

}  // namespace kerf
