#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

// What the formats of other programs' tensors share.
namespace kerf {

// In one dumped tensor. That is more than the logits of 4,096 tokens over 256,000 words.
constexpr int64_t kMaxDumpedElements = int64_t{1} << 30;

// Bytes that are read once, from the front.
struct ByteSource {
  uint64_t size;  // that are left
  std::function<void(std::span<std::byte>)> read_next;

  // Throws Error if there are too few.
  void read(std::span<std::byte> into);
};
ByteSource source_of(std::string_view bytes);

// How a file keeps one array.
struct StoredArray {
  DType dtype = DType::f32;
  // For integers that kerf has no dtype for, which are widened to `dtype`: their size in bytes.
  size_t narrow_size = 0;
  bool is_unsigned = false;
  bool big_endian = false;
  bool column_major = false;
  std::vector<int64_t> sizes;

  // Sets the three fields above for an integer type.
  void hold_integers(size_t size, bool is_signed);
  // Throws Error for a shape beyond kerf's limits.
  uint64_t bytes() const;
};

// Allocates only once the source is known to hold it all. Throws Error.
Tensor read_array(const StoredArray& stored, ByteSource& source);

// The name in a file that `key` asks for. Without one, the only name or else `fallback`. Throws
// Error.
std::string choose_key(const std::vector<std::string>& names, const std::optional<std::string>& key,
                       const std::string& fallback);

}  // namespace kerf
