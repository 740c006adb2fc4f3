#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "tensor/case.h"

namespace kerf {

constexpr size_t kMaxAlignment = 4096;  // the smallest page

// How a tensor's bytes are spread out. A contiguous one is a single row.
struct Rows {
  size_t count = 1;
  size_t length = 0;
  size_t pitch = 0;  // from the start of one to the start of the next

  size_t extent() const { return count == 0 || length == 0 ? 0 : (count - 1) * pitch + length; }
};

// Memory for one tensor at a time, with an unmapped region as near to one end as its alignment
// allows, and canary bytes around it and between its rows. The pages are reused from call to call.
class GuardedBuffer {
 public:
  GuardedBuffer() = default;
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer();

  // Unless the guard is after it, the data starts `offset` bytes into a page.
  std::span<std::byte> place(Rows rows, Guard guard, size_t alignment = 1, size_t offset = 0);
  // From the first row to the last.
  std::span<std::byte> data() const { return data_; }

  // These take the rows without what lies between them.
  void write(std::span<const std::byte> bytes) const;
  void read(std::span<std::byte> bytes) const;
  bool holds(std::span<const std::byte> bytes) const;
  void fill(std::span<const std::byte> element) const;

  // Gives the pages of a very large tensor back to the system. Its contents are lost.
  void release() const;

  // While they are fenced, AddressSanitizer reports any access to the canaries, kerf's included.
  // Without it these do nothing.
  static bool has_fences();
  void fence() const;
  void unfence() const;

  // Offsets count bytes from the start of the data.
  std::optional<ptrdiff_t> damaged_canary() const;
  // For an address in or around the buffer. Safe in a signal handler.
  std::optional<ptrdiff_t> offset_of(const void* address) const;

 private:
  std::span<std::byte> reserve(size_t size);
  std::span<std::byte> row(size_t i) const { return data_.subspan(i * rows_.pitch, rows_.length); }
  // Number i lies before row i, and the last one after the data.
  std::span<std::byte> canary(size_t i) const;

  std::span<std::byte> mapping_;  // guard, usable pages, guard
  std::span<std::byte> watched_;  // the data and the canaries around it
  std::span<std::byte> data_;
  Rows rows_;
};

}  // namespace kerf
